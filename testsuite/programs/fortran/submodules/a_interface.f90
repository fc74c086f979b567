! Procedures whose bodies are in a submodule and in a submodule of that, each in its own file.
module solver
  implicit none
  integer, parameter, private :: base = 40
  interface
    module function shifted(x) result(y)
      !$omp declare target
      integer, intent(in) :: x
      integer :: y
    end function
    module subroutine fill(a)
      integer, intent(out) :: a(:)
    end subroutine
  end interface
end module
