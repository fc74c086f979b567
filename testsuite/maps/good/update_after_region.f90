! Correct: the update is within the data region.
program main
  real :: a(30)
  a = 0
  !$omp target data map(to: a)
  !$omp target
  a = a + 1
  !$omp end target
  !$omp target update from(a)
  !$omp end target data
  if (a(1) /= 1) error stop 'FAIL'
  print '(a)', 'PASS'
end program
