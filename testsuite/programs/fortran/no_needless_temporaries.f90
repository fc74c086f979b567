! ompc-test: env OMPC_ARENA_BYTES=16
! A temporary for any of these would not fit a GPU's arena, and none is needed.
module large_cases
  implicit none
  integer, parameter :: large = 2000
  type mesh
    integer :: n
    integer :: a(large), b(large), order(large)
  end type
contains
  elemental subroutine add(total, x, y)
    !$omp declare target
    integer, intent(out) :: total
    integer, intent(in) :: x, y
    total = x + y
  end subroutine

  subroutine copy(to, from)
    !$omp declare target
    integer, target :: to(:)
    integer, target, intent(in) :: from(:)
    to = from
  end subroutine

  subroutine run(which, a, b, s)
    !$omp declare target
    integer, intent(in) :: which
    integer :: a(:), b(:), i, j
    type(mesh) :: s
    select case (which)
    case (1)
      forall (i = 1:size(a)) a(i) = i
    case (2)
      forall (i = lbound(b, 1):ubound(b, 1), i <= size(b)) b(i) = size(b) - i
    case (3)
      forall (i = 1:s%n) s%order(i) = s%n + 1 - i
    case (4)
      forall (i = 1:s%n) s%a(s%order(i)) = i
    case (5)
      forall (j = 0:1)
        forall (i = 1:size(s%b):2, s%order(i + j) > 0) s%b(i + j) = s%a(s%n + 1 - i - j)
      end forall
    case (6)
      call add(a, b, 2 * b)
    case (7)
      forall (i = 1:b(1) + 1) b(i) = a(i) + 1
    case (8)
      call copy(s%order(:s%n), b)
    end select
  end subroutine
end module

program main
  use large_cases
  implicit none
  integer :: a(large), b(large), which, i
  type(mesh) :: s
  s%n = large
  do which = 1, 8
    !$omp target map(a, b, s)
    call run(which, a(:s%n), b(:s%n), s)
    !$omp end target
    if (which == 1 .and. any(a /= [(i, i = 1, large)])) error stop 1
  end do
  do i = 1, large
    if (a(i) /= 3 * (large - i) .or. b(i) /= a(i) + 1 .or. s%a(i) /= large + 1 - i .or. s%b(i) /= i) error stop 2
  end do
  if (any(s%order /= b)) error stop 3
  print '(a)', 'PASS'
end
