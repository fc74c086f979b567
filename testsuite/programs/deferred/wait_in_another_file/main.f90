module stages
contains
  subroutine start(x, total, factor)
    real(8) :: x(:), total
    integer :: factor, i
    !$omp target teams distribute parallel do map(x) nowait depend(inout: x)
    do i = 1, size(x)
      x(i) = x(i) * factor
    end do
    !$omp target teams distribute parallel do map(to: x) reduction(+: total) nowait depend(in: x) depend(inout: total)
    do i = 1, size(x)
      total = total + x(i)
    end do
  end subroutine
end module

program main
  use stages
  real(8) :: x(30000), total
  x = 1
  total = 0
  do k = 2, 4
    call start(x(1:30000:2), total, k)
  end do
  call finish()
  if (total /= 15000 * (2 + 6 + 24) .or. x(1) /= 24 .or. x(2) /= 1) error stop 'FAIL'
  !$omp target map(total) nowait
  total = -total
  !$omp end target
  !$omp taskwait
  if (total > 0) error stop 'FAIL'
  print '(a)', 'PASS'
end program
