! Flags that old codes lean on reach the procedures on a device.
! ompc-test: flags -finit-local-zero -finit-integer=7 -finit-logical=true -finit-character=65 -finit-derived -fno-sign-zero
subroutine run(r, n)
  type record
    integer :: plain, given = 3
  end type
  real :: r(9), total, work(n)
  complex :: z
  logical :: flag
  character(3) :: text
  type(record) :: records(2)
  integer, save :: calls
  do i = 1, n
    total = total + i
  end do
  r = [total, sum(work) + aimag(z), real([k, merge(1, 0, flag), iachar(text(3:)), records(2)%plain, records(2)%given, calls]), &
    sign(2., -(total * 0))]
  work = 9
end

program main
  real :: r(9, 2)
  !$omp target map(from: r)
  do j = 1, 2
    call run(r(:, j), 3)
  end do
  !$omp end target
  if (any(r /= spread([6, 0, 7, 1, 65, 7, 3, 7, 2], 2, 2))) error stop
  print '(a)', 'PASS'
end
