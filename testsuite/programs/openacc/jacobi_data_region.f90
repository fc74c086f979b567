! ompc-test: flags -fopenacc
! A convergence loop in a data region: max reduction, kernels with array syntax, present in a callee, updates of sections.
program jacobi_data_region
  implicit none
  integer, parameter :: n = 6, m = 4
  real(8) :: u(0:n+1, 0:m+1), w(n, m), exact(0:n+1, 0:m+1), change
  integer :: i, j, sweeps, bad
  exact = reshape([((i*i - j*j + i*j, i = 0, n + 1), j = 0, m + 1)], shape(exact))
  u = exact
  u(1:n, 1:m) = 0
  u(:, m+1) = 0
  !$acc data copyin(u) create(w)
  u(:, m+1) = exact(:, m+1)
  !$acc update device(u(:, m+1:m+1))
  do sweeps = 1, 200
    call relax(u, w, change)
    !$acc kernels
    u(1:n, 1:m) = w
    !$acc end kernels
    if (change < 1d-3) exit
  end do
  !$acc update self(u(:, 1:m))
  !$acc end data
  bad = count(.not. abs(u - exact) < 2d-2)
  if (sweeps < 10 .or. sweeps > 100) bad = bad + 1
  if (bad /= 0) then
    print '(a,i0)', 'FAIL ', bad
    stop 1
  end if
  print '(a)', 'PASS'
contains
  subroutine relax(old, new, change)
    real(8), intent(in) :: old(0:, 0:)
    real(8), intent(out) :: new(:, :), change
    integer :: i, j
    change = 0
    !$acc parallel loop collapse(2) present(old, new) reduction(max: change)
    do j = 1, size(new, 2)
      do i = 1, size(new, 1)
        new(i, j) = (old(i-1, j) + old(i+1, j) + old(i, j-1) + old(i, j+1))/4
        change = max(change, abs(new(i, j) - old(i, j)))
      end do
    end do
  end subroutine
end program
