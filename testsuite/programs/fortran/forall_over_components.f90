! Components are apart, unless a parent type, a binding, a pointer or an associate name leads from one to the other.
module component_cases
  implicit none
  type base
    integer :: x(4)
  end type
  type, extends(base) :: child
    integer :: y(4)
    integer, pointer :: p(:)
  contains
    procedure :: before
  end type
contains
  pure integer function before(s, i)
    !$omp declare target
    class(child), intent(in) :: s
    integer, intent(in) :: i
    before = s%y(i - 1)
  end function

  subroutine run(r, b, n)
    !$omp declare target
    integer :: r(4, 6), b(4), n, i
    integer, parameter :: steps(4) = [1, 2, 3, 4]
    type(child), target :: s
    type(child) :: t
    t%x = steps; forall (i = 2:n) t%x(i) = t%base%x(i - 1); r(:, 1) = t%x
    t%x = steps; forall (i = 2:n) t%base%x(i) = t%x(i - 1); r(:, 2) = t%x
    t%y = steps; forall (i = 2:n) t%y(i) = t%before(i); r(:, 3) = t%y
    s%p => s%y
    s%y = steps; forall (i = 2:n) s%y(i) = s%p(i - 1); r(:, 4) = s%y
    s%y = steps; forall (i = 2:n) s%p(i) = s%y(i - 1); r(:, 5) = s%y
    t%y = steps
    associate (other => t%y)
      forall (i = 2:n) other(i) = t%y(i - 1)
    end associate
    r(:, 6) = t%y
    ! The mask names just what is assigned, but its subscript changes.
    forall (i = 1:n, b(b(i)) > 1) b(b(i)) = 4
  end subroutine
end module

program main
  use component_cases
  implicit none
  integer :: r(4, 6), b(4) = [2, 3, 4, 1]
  !$omp target map(from: r) map(b)
  call run(r, b, 4)
  !$omp end target
  if (any(r /= spread([1, 1, 2, 3], 2, 6))) error stop 1
  if (any(b /= [4, 4, 4, 1])) error stop 2
  print '(a)', 'PASS'
end
