! The kernels of stream.c, whose GPU code the tests measure.
module stream
  implicit none
contains
  subroutine triad(n, a, b, c, scale)
    integer, intent(in) :: n
    real(8), intent(out) :: a(n)
    real(8), intent(in) :: b(n), c(n), scale
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, n
      a(i) = b(i) + scale*c(i)
    end do
  end subroutine

  real(8) function dot(n, a, b) result(total)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n), b(n)
    integer :: i
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, n
      total = total + a(i)*b(i)
    end do
  end function
end module
