! A FORALL that reads what it writes touches nothing beyond the section that is mapped.
program forall_on_a_section
  implicit none
  integer, allocatable :: a(:, :)
  integer :: expected(4, 300), i, j
  a = reshape([(i, i = 1, 1200)], [4, 300])
  expected = a
  expected(2:4, 2:3) = 10 * expected(3:1:-1, 2:3)
  expected(3, 2:3) = a(3, 2:3)
  !$omp target teams distribute parallel do map(a(:, 2:3))
  do j = 2, 3
    forall (i = 2:4, i /= 3) a(i, j) = 10 * a(5 - i, j)
  end do
  if (any(a /= expected)) error stop 'FAIL'
  print '(a)', 'PASS'
end program
