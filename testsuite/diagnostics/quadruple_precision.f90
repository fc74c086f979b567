program p
  implicit none
  real :: a(8), s
  integer :: i
  !$omp target
  s = 1.0_16/3
  !$omp end target
end program
