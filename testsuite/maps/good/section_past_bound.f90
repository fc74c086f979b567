! Correct: the section ends with the array.
program main
  integer, allocatable :: a(:)
  n = 40
  allocate(a(0:n - 1))
  a = 3
  !$omp target map(to: a(1:n - 1)) map(from: k)
  k = a(1)
  !$omp end target
  if (k /= 3) error stop 'FAIL'
  print '(a)', 'PASS'
end program
