program main
  use physics
  implicit none
  interface
    real(c_double) function total(a, n) bind(C)
      import
      real(c_double) :: a(*)
      integer(c_int), value :: n
    end function
  end interface
  real(8) :: a(POINTS)
  integer :: i
  !$omp target data map(alloc: a)
  !$omp target teams distribute parallel do
  do i = 1, POINTS
    a(i) = force(1d0)
  end do
  print '(i0)', nint(total(a, POINTS))
  !$omp end target data
end program
