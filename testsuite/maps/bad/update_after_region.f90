! expect: update-of-absent-data line 10
program main
  real :: a(30)
  a = 0
  !$omp target data map(to: a)
  !$omp target
  a = a + 1
  !$omp end target
  !$omp end target data
  !$omp target update from(a)
  if (a(1) /= 1) error stop 'FAIL'
  print '(a)', 'PASS'
end program
