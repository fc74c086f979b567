! ompc-test: flags -fopenacc -std=legacy
! A scalar that `kernels` sets keeps its value where a jump avoids the host's next assignment to it.
program kernels_jumps
  implicit none
  call by_alternate_return()
  call by_later_read()
  call by_assigned_goto()
  print '(a)', 'PASS'
contains
  subroutine leave(*)
    return 1
  end subroutine

  subroutine by_alternate_return()
    integer :: i, t, a(8)
    t = -1
    !$acc kernels
    do i = 1, 8
      t = 2 * i
      a(i) = t
    end do
    !$acc end kernels
    call leave(*10)
    t = 0
10  if (t /= 16) stop 1
  end subroutine

  subroutine by_later_read()
    integer :: i, t, a(8), number, visits
    character(4) :: text
    text = 'oops'
    visits = 0
    t = -1
10  visits = visits + 1
    if (visits == 2) then
      if (t /= 16) stop 2
      return
    end if
    !$acc kernels
    do i = 1, 8
      t = 2 * i
      a(i) = t
    end do
    !$acc end kernels
    read (text, '(i4)', err = 10) number
    stop 3
  end subroutine

  subroutine by_assigned_goto()
    integer :: i, t, a(8), back, visits
    visits = 0
    t = -1
10  visits = visits + 1
    if (visits == 2) then
      if (t /= 16) stop 4
      return
    end if
    !$acc kernels
    do i = 1, 8
      t = 2 * i
      a(i) = t
    end do
    !$acc end kernels
    assign 10 to back
    go to back
  end subroutine
end program
