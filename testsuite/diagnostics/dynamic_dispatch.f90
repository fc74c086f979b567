module shapes
  type :: shape
    real :: side
  contains
    procedure :: area
  end type
contains
  real function area(self)
    class(shape), intent(in) :: self
    area = self%side**2
  end function
  subroutine measure(any, total)
    class(shape) :: any
    !$omp target map(from: total)
    total = any%area()
    !$omp end target
  end subroutine
end module
