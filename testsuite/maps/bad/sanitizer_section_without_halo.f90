! expect: section-too-short line 6 runtime-only
program main
  implicit none
  real :: a(0:11), b(10)
  a = 1
  !$omp target map(to: a(1:10)) map(from: b)
  b = a(0:9) + a(2:11)
  !$omp end target
  if (any(b /= 2)) error stop
end program
