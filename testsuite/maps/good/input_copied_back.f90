! Correct: the input goes only one way.
program main
  real :: a(20000), total
  a = 1
  total = 0
  !$omp target teams distribute parallel do map(to: a) reduction(+: total)
  do i = 1, 20000
    total = total + a(i)
  end do
  if (total /= 20000) error stop 'FAIL'
  print '(a)', 'PASS'
end program
