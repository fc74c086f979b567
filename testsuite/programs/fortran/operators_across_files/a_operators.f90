! Each operator's function gives its own number. A module file lists operators by position, once for each spelling.
module operators
  implicit none
  type :: signs
  end type
  type :: words
  end type
  real :: pool(3), spare
  common /store/ pool, spare
  interface operator(+); module procedure plus; end interface
  interface operator(-); module procedure minus; end interface
  interface operator(*); module procedure times; end interface
  interface operator(/); module procedure over; end interface
  interface operator(**); module procedure power; end interface
  interface operator(//); module procedure joined; end interface
  interface operator(.and.); module procedure both; end interface
  interface operator(.or.); module procedure either; end interface
  interface operator(.eqv.); module procedure alike; end interface
  interface operator(.neqv.); module procedure unlike; end interface
  interface operator(==); module procedure equal; end interface
  interface operator(/=); module procedure unequal; end interface
  interface operator(>); module procedure above; end interface
  interface operator(>=); module procedure not_below; end interface
  interface operator(<); module procedure below; end interface
  interface operator(<=); module procedure not_above; end interface
  interface operator(.eq.); module procedure equal_in_words; end interface
  interface operator(.ne.); module procedure unequal_in_words; end interface
  interface operator(.gt.); module procedure above_in_words; end interface
  interface operator(.ge.); module procedure not_below_in_words; end interface
  interface operator(.lt.); module procedure below_in_words; end interface
  interface operator(.le.); module procedure not_above_in_words; end interface
contains
  integer function plus(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    plus = 1; end function
  integer function minus(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    minus = 2; end function
  integer function times(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    times = 3; end function
  integer function over(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    over = 4; end function
  integer function power(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    power = 5; end function
  integer function joined(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    joined = 6; end function
  integer function both(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    both = 7; end function
  integer function either(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    either = 8; end function
  integer function alike(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    alike = 9; end function
  integer function unlike(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    unlike = 10; end function
  integer function equal(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    equal = 11; end function
  integer function unequal(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    unequal = 12; end function
  integer function above(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    above = 13; end function
  integer function not_below(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    not_below = 14; end function
  integer function below(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    below = 15; end function
  integer function not_above(a, b); type(signs), intent(in) :: a, b
    !$omp declare target
    not_above = 16; end function
  integer function equal_in_words(a, b); type(words), intent(in) :: a, b
    !$omp declare target
    equal_in_words = 11; end function
  integer function unequal_in_words(a, b); type(words), intent(in) :: a, b
    !$omp declare target
    unequal_in_words = 12; end function
  integer function above_in_words(a, b); type(words), intent(in) :: a, b
    !$omp declare target
    above_in_words = 13; end function
  integer function not_below_in_words(a, b); type(words), intent(in) :: a, b
    !$omp declare target
    not_below_in_words = 14; end function
  integer function below_in_words(a, b); type(words), intent(in) :: a, b
    !$omp declare target
    below_in_words = 15; end function
  integer function not_above_in_words(a, b); type(words), intent(in) :: a, b
    !$omp declare target
    not_above_in_words = 16; end function
end module
