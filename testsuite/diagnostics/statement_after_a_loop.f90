program statement_after_a_loop
  integer :: a(4), i
  !$omp target teams distribute parallel do
  do i = 1, 4; a(i) = i; end do; print *, sum(a)
end program
