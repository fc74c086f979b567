! expect: read-before-wait line 5 or 9
program main
  integer :: a(50)
  a = 0
  !$omp target teams distribute parallel do map(tofrom: a) nowait
  do i = 1, 50
    a(i) = i
  end do
  if (sum(a) /= 1275) error stop 'FAIL'
  !$omp taskwait
  print '(a)', 'PASS'
end program
