program p
  implicit none
  real :: a(8), s
  integer :: i
  !$omp target
  a(1) = 1
end program
