! Heat spreading over a plate. The fields stay on the device for the whole time loop.
program heat
  implicit none
  integer, parameter :: dp = kind(1d0), n = 64, steps = 20
  real(dp), allocatable :: u(:, :), next(:, :)
  real(dp) :: total
  integer :: i, j, step

  allocate (u(0:n + 1, 0:n + 1), next(n, n))
  u = 0
  u(n/2, n/2) = 1000

  !$omp target data map(tofrom: u) map(alloc: next)
  do step = 1, steps
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        next(i, j) = u(i, j) + 0.2_dp*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4*u(i, j))
      end do
    end do
    total = 0
    !$omp target teams distribute parallel do collapse(2) reduction(+: total)
    do j = 1, n
      do i = 1, n
        u(i, j) = next(i, j)
        total = total + u(i, j)
      end do
    end do
  end do
  !$omp end target data

  print '(a, f8.3, a, f9.3)', 'peak', maxval(u), ', total', total
  ! No heat has reached the edge yet, so none is lost.
  if (abs(total - 1000) > 1e-9_dp .or. maxval(u) > 100) error stop 'FAIL'
  print '(a)', 'PASS'
end program
