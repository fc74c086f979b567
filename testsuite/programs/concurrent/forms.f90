! ompc-test: flags -fdo-concurrent=device
! Ranges, strides, masks, nests and calls, on data that is mapped for each loop.
module shapes
  implicit none
contains
  pure real function area(r)
    real, intent(in) :: r
    area = 3 * r * r
  end function
  pure subroutine split(n, high, low)
    integer, intent(in) :: n
    integer, intent(out) :: high, low
    high = n / 10
    low = mod(n, 10)
  end subroutine
  subroutine scale(a, factor)
    real, intent(inout) :: a(:, 0:)
    real, intent(in) :: factor
    integer :: i, j
    do concurrent (j = 0:ubound(a, 2), i = 1:size(a, 1))
      a(i, j) = factor * a(i, j)
    end do
  end subroutine
end module

program forms
  use shapes
  implicit none
  integer, parameter :: n = 37, m = 11
  integer :: i, j, k, high, low, cube(n, m, 3), digits(n), found
  real :: plane(n, m), t
  real, allocatable :: line(:)

  i = -7
  do concurrent (k = 1:3, j = 1:m, i = 1:n)
    cube(i, j, k) = i + 100 * j + 10000 * k
  end do
  if (i /= -7) stop 1
  if (any(cube /= reshape([(((i + 100 * j + 10000 * k, i = 1, n), j = 1, m), k = 1, 3)], shape(cube)))) stop 2

  plane = -1
  do concurrent (i = n:1:-2, j = 2:m:3, i > j)
    t = area(real(i))
    plane(i, j) = t + j
  end do
  do j = 1, m
    do i = 1, n
      if (plane(i, j) /= merge(3. * i * i + j, -1., mod(i, 2) == 1 .and. mod(j, 3) == 2 .and. i > j)) stop 3
    end do
  end do

  do concurrent (i = 1:n)
    call split(i, high, low)
    digits(i) = high + low
  end do
  if (any(digits /= [(i / 10 + mod(i, 10), i = 1, n)])) stop 4

  allocate (line(-3:n))
  outer: do concurrent (integer :: p = -3:n)
    line(p) = 0
    if (p < 0) cycle outer
    do k = 1, p
      line(p) = line(p) + k
    end do
  end do outer
  if (any(line /= [0, 0, 0, (i * (i + 1) / 2, i = 0, n)])) stop 5

  do concurrent (j = 1:m)
    do concurrent (i = 1:j)
      cube(i, j, 1) = 0
    end do
  end do
  if (count(cube == 0) /= m * (m + 1) / 2) stop 6

  ! One iteration sets a shared scalar.
  found = 0
  do concurrent (i = 1:n)
    if (digits(i) == 11) found = i
  end do
  if (found /= 29) stop 7

  plane = 2
  call scale(plane(1:n:2, :), 4.)
  if (any(plane(1:n:2, :) /= 8) .or. any(plane(2:n:2, :) /= 2)) stop 8

  do concurrent (i = 1:0)
    digits(i) = -1
  end do
  if (any(digits < 0)) stop 9
  print '(a)', 'PASS'
end program
