! What a module file must carry: extension, defaults, bindings, operators, constants and result shapes.
module vectors
  use iso_c_binding, only: c_ptr, c_null_ptr
  implicit none
  private
  public :: vec, particle, operator(+), operator(.dot.), assignment(=), unit_x, table, ramp, label, apply
  type :: vec
    real(8) :: c(3) = 0
  contains
    procedure, non_overridable :: norm
    procedure :: scale_by_real, scale_by_integer
    generic :: scale => scale_by_real, scale_by_integer
    procedure, pass(v) :: times
    generic :: operator(*) => times
    procedure, nopass :: axes
  end type
  type, extends(vec) :: particle
    integer(1) :: charge = -1
    character(len=3) :: kind = 'e-'
    type(c_ptr) :: owner = c_null_ptr
    real :: history(2, 2) = reshape([1, 2, 3, 4], [2, 2])
  end type
  type(vec), parameter :: unit_x = vec([1d0, 0d0, 0d0])
  integer, parameter :: table(0:1, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  character(len=*), parameter :: label = "it's"
  interface operator(+)
    module procedure add
  end interface
  interface operator(.dot.)
    module procedure dot
  end interface
  interface assignment(=)
    module procedure fill
  end interface
  interface vec
    module procedure along
  end interface
  !$omp declare target(norm, scale_by_real, scale_by_integer, times, axes, add, dot, fill, along, ramp, apply)
contains
  real(8) function norm(v)
    class(vec), intent(in) :: v
    norm = sqrt(sum(v%c**2))
  end function
  subroutine scale_by_real(v, s)
    class(vec), intent(inout) :: v
    real(8), intent(in) :: s
    v%c = v%c*s
  end subroutine
  subroutine scale_by_integer(v, s)
    class(vec), intent(inout) :: v
    integer, intent(in) :: s
    v%c = v%c*s*10
  end subroutine
  type(vec) function times(s, v)
    real(8), intent(in) :: s
    class(vec), intent(in) :: v
    times%c = s*v%c
  end function
  integer function axes()
    axes = 3
  end function
  elemental type(vec) function add(a, b)
    type(vec), intent(in) :: a, b
    add%c = a%c + b%c
  end function
  real(8) function dot(a, b)
    type(vec), intent(in) :: a, b
    dot = dot_product(a%c, b%c)
  end function
  elemental subroutine fill(v, x)
    type(vec), intent(out) :: v
    integer, intent(in) :: x
    v%c(2:) = x
  end subroutine
  type(vec) function along(axis)
    integer, intent(in) :: axis
    along%c(axis) = 1
  end function
  function ramp(x, extra)
    integer, intent(in) :: x(:), extra
    integer :: ramp(size(x) + extra), i
    ramp = [x, (i, i = 1, extra)]
  end function
  real(8) function apply(f, v)
    interface
      real(8) function f(a, b)
        import
        type(vec), intent(in) :: a, b
      end function
    end interface
    type(vec), intent(in) :: v
    apply = f(v, unit_x)
  end function
end module
