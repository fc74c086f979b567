! Correct: the host waits first.
program main
  integer :: a(50)
  a = 0
  !$omp target teams distribute parallel do map(tofrom: a) nowait
  do i = 1, 50
    a(i) = i
  end do
  !$omp taskwait
  if (sum(a) /= 1275) error stop 'FAIL'
  !$omp taskwait
  print '(a)', 'PASS'
end program
