program p
  implicit none
  real :: a(8), s
  integer :: i
  !$omp target teams distribute parallel do
  do i = 1, 8
    a(i) = 2*(i + &
              * 3)
  end do
end program
