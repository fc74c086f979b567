program p
  implicit none
  real :: a(8), s
  integer :: i
  !$omp target update to(a) num_teams(4)
end program
