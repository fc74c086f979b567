! expect: stale-device-copy line 13 runtime-only
module settings
  real :: gain = 1
  !$omp declare target(gain)
end module

program main
  use settings
  implicit none
  real :: y
  gain = 3
  !$omp target map(from: y)
  y = 2 * gain
  !$omp end target
  if (y /= 6) error stop
end program
