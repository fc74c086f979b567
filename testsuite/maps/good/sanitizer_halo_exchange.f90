! Correct: each device updates its half, and the halves swap their edges through the host.
program main
  use omp_lib
  implicit none
  integer :: u(0:9), step, d, device(0:1), i
  device = [0, max(omp_get_num_devices() - 1, 0)]
  u = [(i, i = 0, 9)]
  do d = 0, 1
    !$omp target enter data map(to: u) device(device(d))
  end do
  do step = 1, 3
    do d = 0, 1
      !$omp target device(device(d))
      u(1 + 4 * d:4 + 4 * d) = u(1 + 4 * d:4 + 4 * d) + min(1, u(5 - d))
      !$omp end target
      !$omp target update from(u(4 + d:4 + d)) device(device(d))
      !$omp target update to(u(4 + d:4 + d)) device(device(1 - d))
    end do
  end do
  do d = 0, 1
    !$omp target update from(u(1 + 4 * d:4 + 4 * d)) device(device(d))
    !$omp target exit data map(release: u) device(device(d))
  end do
  if (any(u(1:8) /= [(i + 3, i = 1, 8)])) error stop 'FAIL'
  print '(a)', 'PASS'
end program
