! An absent argument that is handed to an intrinsic, or to an elemental procedure, counts as left out.
module absent_cases
  implicit none
contains
  elemental integer function plus(extra, x)
    !$omp declare target
    integer, intent(in), optional :: extra
    integer, intent(in) :: x
    plus = x
    if (present(extra)) plus = x + extra
  end function

  subroutine run(r, a, m, k, back, v, w, t)
    !$omp declare target
    integer, intent(out) :: r(16)
    integer, intent(in), target :: a(:)
    logical, intent(in), optional :: m(:), back
    integer, intent(in), optional :: k, v(:), w(4)
    integer, intent(in), optional, target :: t
    integer, pointer :: p
    integer :: grid(3, 5)
    p => a(1)
    r(1) = sum(a, mask=m)
    r(2) = maxloc(a, 1, mask=m, back=back)
    r(3) = max(-5, -a(1), k)
    r(4) = sum(min(a, 6, v))
    r(5) = index('abab', 'a', back)
    r(6) = int(aimag(cmplx(1, k)))
    r(7) = ishftc(a(2), 1, k)
    r(8) = sum(eoshift(a, 1, k))
    r(9) = size(pack(a, a > 4, v))
    r(10) = sum(reshape(a, [2, 2], pad=w))
    r(11) = sum(plus(v, a))
    r(12) = sum(plus(w, a))
    r(13) = sum(plus(k, a))
    r(14) = merge(1, 0, associated(p, t))
    r(15) = size(grid, k)
    r(16) = findloc(a, 7, 1, back=back)
  end subroutine
end module

program main
  use absent_cases
  implicit none
  integer :: without(16), with(16), a(4) = [3, 7, 1, 7], ones(4) = 1
  logical :: m(4) = [.true., .true., .false., .true.]
  !$omp target map(from: without, with)
  call run(without, a)
  call run(with, a, m, 2, .true., ones, 2 * ones, 5)
  !$omp end target
  if (any(without /= [18, 2, -3, 16, 1, 0, 14, 15, 2, 18, 18, 18, 18, 1, 15, 2])) then
    print *, without
    error stop 1
  end if
  if (any(with /= [17, 4, 2, 4, 3, 2, 7, 17, 4, 18, 22, 26, 26, 0, 5, 4])) then
    print *, with
    error stop 2
  end if
  print '(a)', 'PASS'
end
