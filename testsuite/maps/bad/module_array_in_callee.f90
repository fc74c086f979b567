! expect: unmapped-pointer line 8 or 15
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
  !$omp target map(from: k)
  k = entry(2)
  !$omp end target
  if (k /= 5) error stop 'FAIL'
  print '(a)', 'PASS'
end program
