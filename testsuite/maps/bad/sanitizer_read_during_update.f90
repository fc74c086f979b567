! expect: read-before-wait line 10 runtime-only
program main
  implicit none
  integer :: a(8)
  !$omp target data map(alloc: a)
  !$omp target
  a = 4
  !$omp end target
  !$omp target update from(a) nowait
  print *, sum(a)
  !$omp taskwait
  !$omp end target data
end program
