! Correct: columns go through the device one at a time, and the host keeps the edges to itself.
program main
  real :: a(30, 20), b(0:31)
  b = 0
  !$omp target data map(alloc: a) map(to: b)
  do j = 1, 20
    a(:, j) = j
    !$omp target update to(a(:, j))
    !$omp target teams distribute parallel do
    do i = 1, 30
      a(i, j) = 2 * a(i, j)
      b(i) = b(i) + 1
    end do
    !$omp target update from(a(:, j))
    b(0) = b(0) + a(1, j)
  end do
  !$omp target update from(b(1:30))
  !$omp end target data
  if (sum(b) /= 1020 .or. sum(a) /= 12600) error stop 'FAIL'
  print '(a)', 'PASS'
end program
