! ompc-test: flags -fdo-concurrent=device -Werror
! None of these keeps a loop in order, which would be a warning.
module lines
  implicit none
  type line
    integer :: slope
  contains
    procedure :: at
  end type
contains
  pure integer function at(self, x)
    class(line), intent(in) :: self
    integer, intent(in) :: x
    at = self%slope * x
  end function
end module

program constructs
  use lines
  implicit none
  integer, parameter :: n = 50
  integer :: a(n), b(n, 2), i
  integer, target :: j
  type(line) :: steep

  steep%slope = 3
  do concurrent (i = 1:n)
    a(i) = steep%at(i)
  end do
  if (any(a /= [(3 * i, i = 1, n)])) stop 1

  do concurrent (i = n:1:-2, a(i) > 30)
    a(i) = 0
  end do
  if (count(a == 0) /= 20) stop 2

  do concurrent (i = 1:n)
    associate (row => b(i, :))
      row(1) = i
      row(2) = row(1) + 1
    end associate
  end do
  if (any(b(:, 2) /= [(i + 1, i = 1, n)])) stop 3

  do concurrent (i = 1:n)
    do j = 1, 2
      b(i, j) = j
    end do
    if (i > 5) cycle
    b(i, 1) = j
  end do
  if (sum(b) /= 3 * n + 10) stop 4

  a = 0
10 again: do concurrent (i = 1:n)
    a(i) = a(i) + 1
  end do again
  if (a(n) < 3) goto 10
  if (any(a /= 3)) stop 5
  print '(a)', 'PASS'
end program
