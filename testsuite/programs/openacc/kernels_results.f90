! ompc-test: flags -fopenacc
! Whatever kind of scalar `kernels` sets, and however it is read later, has the serial program's value.
program kernels_results
  implicit none
  integer, parameter :: n = 100
  type point
    integer :: x
  end type
  type body
    type(point) :: at
  end type
  type(body) :: bodies(n)
  integer :: a(n), b(n, 3), i, j, k, first, second, twin, other, printed, named, extent, listed
  integer, volatile :: watched
  character(3) :: word
  character(60) :: lines(4)
  namelist /report/ listed
  equivalence (twin, other)

  a = [(i, i = 1, n)]
  first = 0
  !$acc kernels
  first = a(2) + a(3)
  !$acc end kernels
  if (first /= 5) stop 1

  !$acc kernels
  do i = 1, n
    a(i) = 2 * i
  end do
  second = a(n)
  !$acc end kernels
  if (second /= 2 * n) stop 2

  k = 0
  !$acc kernels
  do k = n, 2, -3
    do j = 1, 3
      b(k, j) = j
    end do
  end do
  !$acc end kernels
  if (k /= 1 .or. j /= 4) stop 3

  twin = 0; watched = 0; word = 'no'
  !$acc kernels
  do i = 1, n
    twin = twin + 1
    watched = watched + 2
  end do
  word = 'yes'
  !$acc end kernels
  if (other /= n .or. watched /= 2 * n .or. word /= 'yes') stop 4

  !$acc kernels
  do i = 1, n
    printed = a(i)
  end do
  !$acc end kernels
  call check_printed

  named = 0
  associate (alias => named)
    !$acc kernels
    do i = 1, n
      alias = alias + 1
    end do
    !$acc end kernels
  end associate
  if (named /= n) stop 6

  bodies%at%x = 1
  !$acc kernels
  do i = 1, 20
    bodies(i)%at%x = sum(bodies%at%x)
  end do
  !$acc end kernels
  if (bodies(20)%at%x /= 99 * 2**19 + 1) stop 7

  extent = 1; listed = 0
  !$acc data create(a)
  !$acc kernels
  do i = 1, n
    a(i) = -1
    extent = i
    listed = 12345
  end do
  !$acc end kernels
  !$acc update self(a(1:extent))
  !$acc end data
  if (any(a /= -1)) stop 8
  lines = ''
  write (lines, nml=report)
  if (all(index(lines, '12345') == 0)) stop 9
  print '(a)', 'PASS'
contains
  subroutine check_printed
    character(3) :: text
    write (text, '(i3)', iostat=k) printed
    if (text /= '200') stop 5
  end subroutine
end program
