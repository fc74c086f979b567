! Each FORALL here reads what it assigns, by some route, as do some array assignments.
module forall_cases
  implicit none
  integer, parameter :: n = 6
  type box
    integer, pointer :: p(:)
  end type
  type bag
    integer, allocatable :: items(:)
  end type
  integer :: table(n)
  !$omp declare target(table)
contains
  pure integer function before(i)
    !$omp declare target
    integer, intent(in) :: i
    before = table(i - 1)
  end function

  elemental integer function through_another(i)
    !$omp declare target
    integer, intent(in) :: i
    through_another = before(i)
  end function

  subroutine run(r, m)
    !$omp declare target
    integer, intent(out) :: r(n, 14)
    integer, intent(in) :: m
    integer, target :: a(n)
    integer, pointer :: p(:)
    integer :: b(n), g(n, n), i, j, steps(n), previous
    character(n) :: words(n)
    type(box) :: holder
    type(bag) :: bags(3)
    previous(i) = b(i - 1)
    steps = [(i, i = 1, n)]

    a = steps; p => a
    forall (i = 2:m) a(i) = p(i - 1)
    r(:, 1) = a
    a = steps; holder%p => a
    forall (i = 2:m) a(i) = holder%p(i - 1)
    r(:, 2) = a
    b = steps
    associate (other => b)
      forall (i = 2:m) b(i) = other(i - 1)
    end associate
    r(:, 3) = b
    b = steps
    forall (i = 2:m) b(i) = previous(i) * kind(b(i)) / kind(i)
    r(:, 4) = b
    table = steps
    forall (i = 2:m) table(i) = before(i)
    r(:, 5) = table
    table = steps
    table(2:) = through_another(steps(2:))
    r(:, 6) = table

    ! The subscripts, the mask and the bounds are settled first.
    b = [2, 3, 4, 5, 6, 1]
    forall (i = 1:m) b(b(i)) = i
    r(:, 7) = b
    b = [2, 3, 4, 5, 6, 1]
    b(b) = steps
    r(:, 8) = b
    b = [4, 0, 1, 0, 1, 1]; a = 0
    forall (i = 1:b(1), b(i) > 0)
      b(i) = 0
      a(i) = i
    end forall
    r(:, 9) = a + 10 * b

    g = reshape([(i, i = 1, n * n)], [n, n])
    forall (j = 2:m) g(:j, j) = g(:j, j - 1)
    r(:, 10) = sum(g, 1)
    forall (j = 1:m)
      forall (i = 1:j, g(j, i) < g(i, j)) g(i, j) = g(j, j + 1 - i)
    end forall
    r(:, 11) = sum(g, 1)

    forall (i = 1:m) words(i) = repeat(achar(64 + i), n)
    forall (i = 2:m) words(i)(:i) = words(i - 1)(:i - 1)
    r(:, 12) = [(index(words(i), achar(63 + i), back=.true.) + 10 * index(words(i), ' '), i = 1, n)]

    do i = 1, 3
      bags(i)%items = steps(:i)
    end do
    forall (i = 1:3) bags(i) = bags(4 - i)
    r(:, 13) = [bags(1)%items, bags(2)%items, bags(3)%items]
    b = steps
    b(2:) = from_host(steps(2:))
    r(:, 14) = b
  contains
    elemental integer function from_host(k)
      integer, intent(in) :: k
      from_host = b(k - 1)
    end function
  end subroutine
end module

program main
  use forall_cases
  implicit none
  integer :: r(n, 14), k
  integer, parameter :: shifted(n) = [1, 1, 2, 3, 4, 5], inverse(n) = [6, 1, 2, 3, 4, 5]
  integer, parameter :: expected(n, 14) = reshape([(shifted, k = 1, 6), inverse, inverse, [1, 0, 3, 0, 10, 10], &
    [21, 45, 75, 105, 135, 165], [21, 45, 77, 110, 138, 161], [0, 21, 32, 43, 54, 65], [1, 2, 3, 1, 2, 1], shifted], [n, 14])
  !$omp target map(from: r)
  call run(r, n)
  !$omp end target
  do k = 1, 14
    if (any(r(:, k) /= expected(:, k))) print *, 'FAIL', k, r(:, k)
  end do
  if (any(r /= expected)) error stop
  print '(a)', 'PASS'
end
