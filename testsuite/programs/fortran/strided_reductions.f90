! An array in a reduction may have gaps, which are left alone.
module strided
  implicit none
  !$omp declare reduction(most: integer: omp_out = max(omp_out, omp_in)) initializer(omp_priv = omp_orig)
contains
  subroutine across_teams(row, grid, z)
    integer :: row(:), i
    real(8) :: grid(:, :)
    complex :: z(:)
    !$omp target teams distribute parallel do reduction(+: row, grid, z)
    do i = 1, 60
      row(1 + mod(i, 3)) = row(1 + mod(i, 3)) + 1
      grid(1 + mod(i, 2), 1 + mod(i, 3)) = grid(1 + mod(i, 2), 1 + mod(i, 3)) + i
      z(2) = z(2) + (1, -2)
    end do
  end subroutine

  subroutine across_threads(row, peaks)
    integer :: row(:), peaks(:), i
    !$omp target parallel do reduction(+: row(2:3)) reduction(most: peaks) map(row)
    do i = 1, 60
      row(2 + mod(i, 2)) = row(2 + mod(i, 2)) + 1
      peaks(1 + mod(i, 3)) = max(peaks(1 + mod(i, 3)), i - 59)
    end do
  end subroutine
end module

program main
  use strided
  implicit none
  integer :: a(3, 3), expected(3, 3), i
  real(8) :: g(4, 5), sums(4, 5)
  complex :: z(4)
  a = reshape([(i, i = 1, 9)], [3, 3])
  a(3, :) = [5, -5, -7]
  expected = a
  g = 1
  sums = 1
  z = 3
  do i = 1, 60
    sums(1 + 2 * mod(i, 2), 5 - 2 * mod(i, 3)) = sums(1 + 2 * mod(i, 2), 5 - 2 * mod(i, 3)) + i
  end do
  call across_teams(a(2, :), g(::2, 5:1:-2), z(::2))
  call across_threads(a(1, :), a(3, :))
  expected(2, :) = expected(2, :) + 20
  expected(1, 2:) = expected(1, 2:) + 30
  expected(3, :) = [5, -1, 0]
  if (any(a /= expected)) error stop 1
  if (any(g /= sums)) error stop 2
  if (any(z /= [(3, 0), (3, 0), (63, -120), (3, 0)])) error stop 3
  print '(a)', 'PASS'
end
