! One slice of the work per device, all started by one thread with nowait. Try OMPC_DEVICES=cpu:4.
program slices
  use omp_lib
  implicit none
  integer, parameter :: n = 20000
  real(8) :: x(n), y(n)
  integer :: devices, d, first, last, i

  devices = max(omp_get_num_devices(), 1)
  x = [(i, i = 1, n)]
  do d = 0, devices - 1
    first = d * n / devices + 1
    last = (d + 1) * n / devices
    !$omp target teams distribute parallel do device(d) map(to: x(first:last)) map(from: y(first:last)) nowait
    do i = first, last
      y(i) = 2 * x(i) + 1
    end do
  end do
  !$omp taskwait

  if (any(y /= 2 * x + 1)) error stop 'FAIL'
  print '(a)', 'PASS'
end program
