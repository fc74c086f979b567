! expect: needless-transfer line 6
program main
  real :: a(20000), total
  a = 1
  total = 0
  !$omp target teams distribute parallel do map(tofrom: a) reduction(+: total)
  do i = 1, 20000
    total = total + a(i)
  end do
  if (total /= 20000) error stop 'FAIL'
  print '(a)', 'PASS'
end program
