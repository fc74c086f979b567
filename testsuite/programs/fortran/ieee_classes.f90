! The parts of ieee_arithmetic that kernels use to make and find NaNs and infinities.
program ieee_classes
  use ieee_arithmetic
  implicit none
  real(8) :: x(4)
  real :: y
  integer :: nans, finite
  !$omp target map(from: x, y, nans, finite)
  x = ieee_value(x, [ieee_quiet_nan, ieee_negative_inf, ieee_negative_zero, ieee_positive_denormal])
  y = ieee_value(y, ieee_positive_inf)
  nans = count(ieee_is_nan(x))
  finite = count(ieee_is_finite(x))
  !$omp end target
  if (nans /= 1 .or. finite /= 2 .or. ieee_class(y) /= ieee_positive_inf) error stop 'FAIL'
  if (ieee_class(x(2)) /= ieee_negative_inf .or. ieee_class(x(3)) /= ieee_negative_zero) error stop 'FAIL'
  if (ieee_class(x(4)) /= ieee_positive_denormal) error stop 'FAIL'
  print '(a)', 'PASS'
end program
