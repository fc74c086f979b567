! Infinities and NaNs in maxval, exact angles in degrees, STAT= for what cannot be done, and a parent in a constructor.
program main
  use ieee_arithmetic
  implicit none
  type base
    integer :: k = 1
  end type
  type, extends(base) :: child
    type(base) :: other
  end type
  real(8) :: x(3), y(3), z(3), found(5), angles(7) = [0, 30, 90, 180, 270, -450, 36090], sines(7), cosines(7), tangent
  integer :: status(4), parts(4)
  x = ieee_value(x(1), ieee_quiet_nan)
  y = ieee_value(x(1), ieee_negative_inf)
  z = [x(1), 2d0, x(1)]
  !$omp target map(from: found, sines, cosines, tangent, status, parts)
  found = [maxval(x), maxval(y), minval(-y), minval(z), maxval(y, y > 0)]
  sines = sind(angles)
  cosines = cosd(angles + 30 * merge(1, 0, angles == 30))
  tangent = tand(angles(3) / 2)
  block
    integer, allocatable :: a(:)
    type(child) :: c(2)
    deallocate (a, stat=status(1))
    allocate (a(2), source=7, stat=status(2))
    allocate (a(5), source=8, stat=status(3))
    status(4) = sum(a)
    c = [child(other=base(5)), child(other=base(6), base=base(7))]
    parts = [c%k, c%other%k]
  end block
  !$omp end target
  if (.not. ieee_is_nan(found(1)) .or. any(found(2:) /= [y(1), -y(1), 2d0, -huge(1d0)])) error stop 1
  if (any(sines /= [0., .5, 1., 0., -1., -1., 1.]) .or. any(cosines /= [1., .5, 0., -1., 0., 0., 0.])) error stop 2
  if (tangent /= 1) error stop 3
  if (status(1) == 0 .or. status(2) /= 0 .or. status(3) == 0 .or. status(4) /= 14) error stop 4
  if (any(parts /= [1, 7, 5, 6])) error stop 5
  print '(a)', 'PASS'
end
