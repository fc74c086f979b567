! expect: copy-back-overwrites-host line 6 runtime-only
program main
  implicit none
  integer :: a(10)
  a = 7
  !$omp target map(from: a)
  a(2:9) = 0
  !$omp end target
  if (sum(a) /= 14) error stop
end program
