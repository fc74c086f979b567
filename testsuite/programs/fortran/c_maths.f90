! Functions of C's math.h that Fortran lacks, through bind(C).
program c_maths
  use iso_c_binding
  implicit none
  interface
    real(c_double) function cbrt(x) bind(c)
      import
      real(c_double), value :: x
    end function
    real(c_float) function scaled(x, power) bind(c, name='ldexpf')
      import
      real(c_float), value :: x
      integer(c_int), value :: power
    end function
  end interface
  real(c_double) :: got(3)
  integer :: i
  !$omp target teams distribute parallel do map(from: got)
  do i = 1, 3
    got(i) = cbrt(-1d0*i**3) + scaled(1.5, i)
  end do
  if (any(abs(got - [2, 4, 9]) > 1d-14)) error stop 'FAIL'
  print '(a)', 'PASS'
end program
