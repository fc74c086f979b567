program p
  implicit none
  real :: a(8), s
  integer :: i
  !$omp target
  read (10, *) s
  !$omp end target
end program
