! In the static library: a device procedure that uses an included constant and the shared library's C function.
module physics
  use iso_c_binding
  implicit none
  include 'scale.inc'
  interface
    real(c_double) function shifted(x) bind(C)
      import
      real(c_double), value :: x
      !$omp declare target
    end function
  end interface
contains
  real(8) function force(x)
    real(8), intent(in) :: x
    !$omp declare target
    force = scale * shifted(x) + 0
  end function
end module
