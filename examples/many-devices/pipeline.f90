! Each device is one stage. While one works on a batch, the stage before it has the next. Try OMPC_DEVICES=cpu:4.
program pipeline
  use omp_lib
  implicit none
  integer, parameter :: n = 1000, batch_count = 6
  integer :: batches(n, batch_count), expected(n, batch_count), stages, stage, b, i

  stages = max(omp_get_num_devices(), 1)
  batches = reshape([(i, i = 1, size(batches))], shape(batches))
  expected = batches
  do b = 1, batch_count
    do stage = 0, stages - 1
      !$omp target teams distribute parallel do device(stage) map(batches(:, b)) depend(inout: batches(1, b)) nowait
      do i = 1, n
        batches(i, b) = mod(3 * batches(i, b) + stage, 1000003)
      end do
    end do
  end do
  !$omp taskwait

  do stage = 0, stages - 1
    expected = mod(3 * expected + stage, 1000003)
  end do
  if (any(batches /= expected)) error stop 'FAIL'
  print '(a)', 'PASS'
end program
