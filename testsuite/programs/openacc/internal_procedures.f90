! ompc-test: flags -fopenacc
! What an internal procedure does to its host's variables counts as if the construct did it.
program internal_procedures
  implicit none
  integer, parameter :: n = 100
  integer :: i, a(n), marks(n), ticks, total, flag, scratch, j, last

  ticks = 0
  marks = 0
  !$acc kernels
  call tick()
  do i = 1, n
    a(i) = ticks + marks(i)
  end do
  call tick()
  !$acc end kernels
  if (ticks /= 2 .or. a(1) /= 8 .or. any(a(2:) /= 1) .or. any(marks(:3) /= [7, 7, 0])) stop 1

  total = 0
  !$acc kernels
  do i = 1, n
    call add(i)
  end do
  !$acc end kernels
  if (total /= 5050) stop 2

  flag = 0
  !$acc parallel loop copy(flag)
  do i = 1, n
    call check(i)
    if (i < 0) flag = 2
  end do
  if (flag /= 1) stop 3

  total = 0
  !$acc kernels loop independent
  do i = 1, n
    call triangle(i)
    a(i) = scratch
    total = total + 1
    call add(i)
  end do
  if (any(a /= [(i * (i + 1) / 2, i = 1, n)]) .or. total /= 5150 .or. scratch /= 5050) stop 4

  ticks = 3
  !$acc serial default(present)
  call mark()
  !$acc end serial
  if (marks(3) /= 7) stop 5

  ! Where it returns early, the value from before stays.
  last = 0
  !$acc kernels
  do i = 1, n
    call note_small(i)
    a(i) = last
  end do
  !$acc end kernels
  if (last /= 9 .or. a(8) /= 8 .or. a(n) /= 9) stop 6
  print '(a)', 'PASS'
contains
  subroutine tick()
    !$acc routine seq
    ticks = ticks + 1
    call mark()
  end subroutine

  subroutine mark()
    !$acc routine seq
    marks(ticks) = 7
  end subroutine

  subroutine add(term)
    !$acc routine seq
    integer, intent(in) :: term
    total = total + term
  end subroutine

  subroutine check(k)
    !$acc routine seq
    integer, intent(in) :: k
    if (k == 17) flag = 1
  end subroutine

  subroutine triangle(k)
    !$acc routine seq
    integer, intent(in) :: k
    scratch = 0
    do j = 1, k
      scratch = scratch + j
    end do
  end subroutine

  subroutine note_small(k)
    !$acc routine seq
    integer, intent(in) :: k
    if (k > 9) return
    last = k
  end subroutine
end program
