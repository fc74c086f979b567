! Correct: the array that only the callee names is mapped.
module table
  integer, allocatable :: t(:)
  !$omp declare target(t)
contains
  integer function entry(i)
    !$omp declare target
    entry = t(i)
  end function
end module
program main
  use table
  allocate(t(8))
  t = 5
  !$omp target enter data map(to: t)
  !$omp target map(from: k)
  k = entry(2)
  !$omp end target
  !$omp target exit data map(delete: t)
  if (k /= 5) error stop 'FAIL'
  print '(a)', 'PASS'
end program
