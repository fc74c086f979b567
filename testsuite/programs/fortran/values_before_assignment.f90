! A value is settled before anything is assigned, however the two sides come to share storage.
module sharing
  implicit none
  type pair
    integer :: first, second
  end type
  type row
    integer :: x(3)
  end type
  type bag
    integer, allocatable :: items(:)
  end type
  interface assignment(=)
    module procedure swapped
  end interface
contains
  elemental subroutine swapped(to, from)
    type(pair), intent(inout) :: to
    type(pair), intent(in) :: from
    to%first = from%second
    to%second = from%first
  end subroutine

  elemental subroutine add(total, term)
    integer, intent(inout) :: total
    integer, intent(in) :: term
    total = total + term
  end subroutine

  subroutine copy(to, from)
    integer, target :: to(:), from(:)
    to = from
  end subroutine

  subroutine overwrite(text, old, code)
    character(*) :: text, old
    integer :: code
    text = 'zzz'
    code = iachar(old(1:1))
  end subroutine

  subroutine run(r, n)
    integer :: r(3, 10), n
    integer, target :: a(4)
    integer :: k(3)
    character(3) :: text
    type(pair) :: pairs(3)
    type(bag) :: bags(2)
    type(row) :: rows(3)
    pairs%first = [1, 2, 3]
    pairs%second = [4, 5, 6]
    pairs = pairs(3:1:-1)
    r(:, 1) = pairs%first
    pairs = pairs(1)
    r(:, 2) = pairs%second

    a = [1, 2, 3, 4]
    call copy(a(2:), a(:3))
    r(:, 3) = a(2:)
    k = [1, 2, 3]
    call add(k, k(3:1:-1) + 0)
    call add(k, (k(1)))
    r(:, 4) = k
    text = 'ab'
    call overwrite(text, trim(text), r(1, 5))
    r(2:, 5) = 0

    ! Another element's component has another shape.
    bags(1)%items = [1, 2]
    bags(2)%items = [3, 4, 5]
    bags(1)%items = bags(2)%items
    r(:, 6) = [size(bags(1)%items), bags(1)%items(2:3)]
    associate (before => (bags(1)))
      bags(1)%items = 0
      r(:, 7) = before%items
    end associate

    bags(1)%items = [1, 1]
    bags(bags(1)%items(1))%items = [7, 8, 9]
    if (any(bags(1)%items /= [7, 8, 9])) error stop 'reallocated'

    ! An inner mask is evaluated only where the outer one lets it be.
    k = [0, 2, 4] * (n - 2)
    where (k == 0)
      r(:, 8) = 1
    elsewhere (8 / k == 2)
      r(:, 8) = 2
    elsewhere
      r(:, 8) = 3
    end where
    k = [1, 2, 3]
    call mvbits(k, 0, 2, k, 2)
    r(:, 9) = k
    rows = row([1, 2, 3])
    rows%x(2) = rows(1)%x
    r(:, 10) = rows%x(2)
  end subroutine
end module

program main
  use sharing, only: run
  implicit none
  integer :: r(3, 10), n
  n = 3
  !$omp target map(from: r)
  call run(r, n)
  !$omp end target
  if (any(pack(r, .true.) /= [6, 5, 4, 6, 6, 6, 1, 2, 3, 8, 8, 8, 97, 0, 0, 3, 4, 5, 3, 4, 5, 1, 3, 2, 5, 10, 15, 1, 2, 3])) then
    print *, r
    error stop
  end if
  print '(a)', 'PASS'
end
