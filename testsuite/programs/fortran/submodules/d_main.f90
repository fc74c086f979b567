program submodules
  use solver
  implicit none
  integer :: a(9), i, last
  a = -1
  call fill(a(1::2))
  !$omp target map(from: last)
  last = shifted(1)
  !$omp end target
  if (any(a(1::2) /= [(120 + 2*i, i = 1, 5)]) .or. any(a(2::2) /= -1) .or. last /= 42) error stop 'FAIL'
  print '(a)', 'PASS'
end program
