! The bounds of a collapsed inner loop are not evaluated where a loop around it is empty.
program empty_outer_loop
  implicit none
  integer :: a(2, 2), blocks, i, j
  a = 0
  do blocks = command_argument_count(), 2, 2
    !$omp target teams loop
    do j = 1, blocks
      !$omp loop
      do i = 1, 4 / blocks
        a(i, j) = a(i, j) + 1
      end do
    end do
  end do
  if (any(a /= 1)) error stop 'FAIL'
  print '(a)', 'PASS'
end program
