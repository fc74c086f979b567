! Each spelling that has a standard form, on host and device directives.
program spellings
  use omp_lib
  implicit none
  integer :: ran_on(0:15), d, last, total, i
  last = omp_get_num_devices() - 1
  ran_on = -1
  do d = 0, last
    if (omp_get_max_threads_for_device(d) < 1) error stop 'FAIL: threads'
    !$OMP TASK DEVICE(d) ! with a comment
    !$OMP& MAP(FROM: ran_on(d:d))
    ran_on(d) = omp_get_device_num()
    !$OMP END TASK
  end do
  !$omp taskwait
  if (any(ran_on(:last) /= [(d, d = 0, last)])) error stop 'FAIL: task'
  !$omp target use_device(last) map(from: d)
  d = omp_get_device_num()
  !$omp end target
  if (d /= last) error stop 'FAIL: use_device'
  total = 0
  !$omp parallel do
  !$omp&num_threads(2)
  !$omp & reduction(+: total)
  do i = 1, 100
    total = total + i
  end do
  if (total /= 5050) error stop 'FAIL: continuation'
  print '(a)', 'PASS'
end program
