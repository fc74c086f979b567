! The optimiser must not keep a mapped scalar in a register across the end of its data region.
program copied_back
  implicit none
  integer :: count, k
  count = 0
  !$omp target data map(tofrom: count)
  do k = 1, 3
    call bump(count)
  end do
  k = count
  !$omp end target data
  if (count /= 3 .or. (k /= 0 .and. k /= 3)) error stop 'FAIL'
  print '(a)', 'PASS'
contains
  subroutine bump(n)
    integer :: n
    !$omp target map(tofrom: n)
    n = n + 1
    !$omp end target
  end subroutine
end program
