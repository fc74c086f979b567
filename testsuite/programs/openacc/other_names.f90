! ompc-test: flags -fopenacc
! Storage with two names in one region: through COMMON, EQUIVALENCE, ASSOCIATE or a pointer.
module one_view
  integer, parameter :: n = 2000
  integer :: a(n)
  common /cells/ a
end module

module another_view
  integer :: head, rest(1999)
  common /cells/ head, rest
end module

program other_names
  use one_view
  use another_view
  implicit none
  integer :: i, seen, plain, b(n), c(n), first
  integer, target :: aim, aims(n)
  integer, pointer :: arrow, row(:)
  equivalence (first, c(1))

  a = [(i, i = 1, n)]
  !$acc kernels copy(a)
  a(3:n) = rest(1:n - 2)
  !$acc end kernels
  if (any(a(3:) /= [(i, i = 2, n - 1)])) stop 1

  a = [(i, i = 1, n)]
  !$omp target map(a)
  rest(1:n - 1) = a(1:n - 1)
  !$omp end target
  if (any(a(2:) /= [(i, i = 1, n - 1)])) stop 2

  a = 1
  !$acc kernels copy(a)
  do i = 1, n - 1
    rest(i) = a(i) + 1
  end do
  !$acc end kernels
  if (a(n) /= n) stop 3

  a = 2
  !$acc kernels copy(a)
  do i = 1, n
    a(i) = a(i) * head
  end do
  !$acc end kernels
  if (a(1) /= 4 .or. any(a(2:) /= 8)) stop 4

  c = 2
  !$acc kernels
  do i = 1, n
    c(i) = c(i) * first
  end do
  !$acc end kernels
  if (c(1) /= 4 .or. any(c(2:) /= 8)) stop 5

  b = 2
  associate (factor => b(1), offset => 2 * n, unit => 1)
    !$acc kernels
    do i = 1, n
      b(i) = b(i) * factor * unit + offset - 2 * n
    end do
    !$acc end kernels
  end associate
  if (b(1) /= 4 .or. any(b(2:) /= 8)) stop 6

  plain = 1
  associate (same => plain)
    !$acc kernels
    same = 7
    seen = plain
    !$acc end kernels
  end associate
  if (seen /= 7 .or. plain /= 7) stop 7

  aim = 0
  arrow => aim
  !$acc kernels
  do i = 1, n
    aim = aim + 1
    b(i) = arrow
  end do
  !$acc end kernels
  if (aim /= n .or. any(b /= [(i, i = 1, n)])) stop 8

  !$acc kernels
  arrow = 5
  seen = aim
  !$acc end kernels
  if (seen /= 5 .or. aim /= 5) stop 9

  allocate (row(n), source = 2)
  associate (factor => row(1))
    !$acc kernels
    do i = 1, n
      row(i) = row(i) * factor
    end do
    !$acc end kernels
  end associate
  if (row(1) /= 4 .or. any(row(2:) /= 8)) stop 10

  call member_and_its_owner()
  aims = 1
  call overlapping(aims(2:), aims(:n - 1))
  print '(a)', 'PASS'
contains
  subroutine member_and_its_owner()
    type grid
      real :: step
      real, allocatable :: u(:), v(:)
    end type
    type(grid) :: g
    allocate (g%u(n), g%v(n), source = 1.0)
    g%step = 0.5
    associate (step => g%step)
      !$acc kernels
      g%v(:) = g%u * step
      g%step = 2
      g%u(:) = g%v + step
      !$acc end kernels
      !$acc kernels
      g%v(:) = g%u * g%step
      step = 3
      g%u(:) = g%v + g%step
      !$acc end kernels
    end associate
    if (any(g%u /= 8) .or. g%step /= 3) stop 11
  end subroutine

  subroutine overlapping(later, earlier)
    integer, target :: later(:), earlier(:)
    integer :: k
    !$acc data copy(aims)
    !$acc kernels
    do k = 1, n - 1
      later(k) = earlier(k) + 1
    end do
    !$acc end kernels
    !$acc end data
    if (aims(n) /= n) stop 12
  end subroutine
end program
