program p
  implicit none
  real :: a(8), s
  integer :: i
  !$omp target teams distribute parallel do &
  !$omp& map(a) colapse(1)
  do i = 1, 8
    a(i) = i
  end do
end program
