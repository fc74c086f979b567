! expect: section-too-short line 7 or 9
program main
  integer, allocatable :: a(:), d(:)
  n = 40 + command_argument_count()
  allocate(a(0:n + 1), d(n))
  a = 3
  !$omp target teams distribute parallel do map(to: a(0:n)) map(from: d)
  do i = 1, n
    d(i) = a(i + 1) - a(i - 1)
  end do
  if (any(d /= 0)) error stop 'FAIL'
  print '(a)', 'PASS'
end program
