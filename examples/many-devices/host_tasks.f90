! Host tasks prepare batches and take their results, while devices work on others. Try OMPC_DEVICES=cpu:4.
program host_tasks
  use omp_lib
  implicit none
  integer, parameter :: n = 1000, batch_count = 8
  integer :: batches(n, batch_count), devices, total, b, i

  devices = max(omp_get_num_devices(), 1)
  total = 0
  ! A region that waits among host tasks holds a thread while it runs, so give each device one.
  !$omp parallel num_threads(devices + 1)
  !$omp single
  do b = 1, batch_count
    !$omp task depend(out: batches(1, b))
    batches(:, b) = [((b - 1) * n + i, i = 0, n - 1)]
    !$omp end task

    !$omp target teams distribute parallel do device(mod(b, devices)) map(batches(:, b)) &
    !$omp& depend(inout: batches(1, b)) nowait
    do i = 1, n
      batches(i, b) = 2 * batches(i, b) + 1
    end do

    !$omp task depend(in: batches(1, b)) depend(inout: total)
    total = total + sum(batches(:, b))
    !$omp end task
  end do
  !$omp end single
  !$omp end parallel

  if (total /= size(batches)**2) error stop 'FAIL'
  print '(a)', 'PASS'
end program
