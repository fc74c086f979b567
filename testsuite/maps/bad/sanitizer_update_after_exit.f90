! expect: update-of-absent-data line 7 runtime-only
program main
  implicit none
  integer :: a(3)
  !$omp target data map(alloc: a)
  !$omp end target data
  !$omp target update from(a)
end program
