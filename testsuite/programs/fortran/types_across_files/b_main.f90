module sums
  use vectors
  implicit none
contains
  real(8) function gap(a, b)
    !$omp declare target
    type(vec), intent(in) :: a, b
    gap = a%c(1) - b%c(1)
  end function
  subroutine work(k, r)
    !$omp declare target
    integer, intent(in) :: k
    real(8), intent(out) :: r(10)
    type(vec) :: v, w(2)
    type(particle) :: p
    v = 2d0*(unit_x + vec(2))
    call v%scale(k)
    call v%scale(0.5d0)
    w = k
    w = w + v
    p%vec = w(2)
    r = [v%norm(), p%norm(), (v .dot. w(1)), p%charge + p%history(2, 1)*1d0, 1d0*index(p%kind, '-'), &
         1d0*table(1, mod(k, 3) + 1), 1d0*sum(ramp([k, k], k)), 1d0*len(label) + v%axes(), apply(gap, v), sum(w%c(3))]
  end subroutine
end module

program types_across_files
  use sums
  implicit none
  real(8) :: got(10, 5), want(10)
  integer :: k
  !$omp target teams distribute parallel do map(from: got)
  do k = 1, 5
    call work(k, got(:, k))
  end do
  do k = 1, 5
    call work(k, want)
    if (any(abs(got(:, k) - want) > 1d-12*abs(want))) then
      print *, got(:, k), want
      error stop 'FAIL'
    end if
  end do
  print '(a)', 'PASS'
end program
