! expect: result-not-copied-back line 9 runtime-only
program main
  implicit none
  real :: a(5)
  a = 1
  !$omp target map(to: a)
  a = 2 * a
  !$omp end target
  print *, a
end program
