! expect: stale-host-copy line 10 runtime-only
program main
  implicit none
  integer :: a(20, 20), b(20, 20)
  a = 0
  !$omp target data map(a)
  !$omp target
  a(7, 9) = 1
  !$omp end target
  b = eoshift(a, 1)
  !$omp end target data
  if (b(6, 9) /= 1) error stop
end program
