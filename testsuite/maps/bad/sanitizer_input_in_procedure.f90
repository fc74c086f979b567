! expect: input-not-copied-in line 7 runtime-only
module doubling
contains
  subroutine double(x)
    !$omp declare target
    real(8) :: x
    x = 2 * x
  end subroutine
end module

program main
  use doubling
  implicit none
  real(8), allocatable :: a(:)
  integer :: i
  allocate(a(30), source=1.0d0)
  !$omp target teams distribute parallel do map(from: a)
  do i = 1, 30
    call double(a(i))
  end do
  if (any(a /= 2)) error stop
end program
