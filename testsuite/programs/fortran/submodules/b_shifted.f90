submodule(solver) first
  implicit none
contains
  module procedure shifted
    !$omp declare target
    y = base + twice(x)
  end procedure
  integer function twice(x)
    !$omp declare target
    integer, intent(in) :: x
    twice = 2*x
  end function
end submodule
