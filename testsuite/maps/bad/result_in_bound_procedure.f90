! expect: result-not-copied-back line 14 or 27
module solver
  implicit none
  type :: mesh
    real(8), allocatable :: u(:)
  contains
    procedure :: relax
  end type
contains
  subroutine relax(self, n)
    class(mesh), intent(inout) :: self
    integer :: n, i
    associate (u => self%u)
      !$omp target teams distribute parallel do map(to: u)
      do i = 1, n
        u(i) = u(i) + 1
      end do
    end associate
  end subroutine
end module

program main
  use solver
  type(mesh) :: m
  allocate(m%u(100), source=0d0)
  call m%relax(100)
  print *, sum(m%u)
end program
