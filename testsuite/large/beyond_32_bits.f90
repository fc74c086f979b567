! An array above 4 GiB, and loops of more than 2^32 iterations. It needs 9 GiB of memory.
program beyond_32_bits
  implicit none
  integer, parameter :: rows = 65537, columns = 65539
  integer(1), allocatable :: a(:, :)
  integer(8) :: total, k, odd
  integer :: i, j
  allocate(a(rows, columns))
  total = 0
  odd = 0
  !$omp target data map(from: a)
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, columns
    do i = 1, rows
      a(i, j) = int(merge(3, 1, j == columns), 1)
    end do
  end do
  !$omp target teams distribute parallel do reduction(+: total)
  do j = 1, columns
    total = total + sum(int(a(:, j), 8))
  end do
  !$omp end target data
  !$omp target teams distribute parallel do reduction(+: odd)
  do k = 1, 2_8**32 + 10
    odd = odd + iand(k, 1_8)
  end do
  if (total /= rows * (columns + 2_8) .or. odd /= 2_8**31 + 5) error stop 'FAIL: a sum'
  if (a(rows, columns) /= 3 .or. a(rows, columns - 1) /= 1 .or. a(1, 1) /= 1) error stop 'FAIL: an element'
  print '(a)', 'PASS'
end program
