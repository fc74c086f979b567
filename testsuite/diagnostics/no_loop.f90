program p
  implicit none
  real :: a(8), s
  integer :: i
  !$omp target teams distribute parallel do
  do while (s < 1)
    s = s + 1
  end do
end program
