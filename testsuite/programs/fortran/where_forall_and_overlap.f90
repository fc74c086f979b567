! Masked and overlapping array assignment, vector subscripts and the reshaping intrinsics, against the host's results.
module kernels
  implicit none
contains
  subroutine work(n, r)
    !$omp declare target
    integer, intent(in) :: n
    integer, intent(out) :: r(n, 16)
    integer :: a(n), m(3, 2), pick(3), i, j
    integer, target :: t(n)
    integer, pointer :: p(:)
    a = [(i*i - 9, i = 1, n)]
    pick = [5, 1, 3]
    r = 0
    r(:, 1) = a
    r(2:, 1) = r(:n - 1, 1)
    r(:, 2) = a
    r(:, 2) = r(n:1:-1, 2) + r(1, 2)
    where (a < 0)
      r(:, 3) = -a
      a = 100
    elsewhere (a > 20)
      where (mod(a, 2) == 0) r(:, 3) = 1
    elsewhere
      r(:, 3) = 7
    end where
    r(:, 4) = a
    where (r(n:1:-1, 4) == 100) r(:, 4) = 0
    forall (i = 2:n, a(i) /= 7) a(i) = a(i - 1) + 1
    r(:, 5) = a
    forall (i = 1:3)
      m(i, 1) = i
      forall (j = 2:2) m(i, j) = m(4 - i, 1)*10
    end forall
    r(:6, 6) = reshape(transpose(m), [6])
    r(pick, 7) = a(pick(3:1:-1))
    r(:, 8) = cshift(a, -2) + eoshift(a, 3, 5)
    r(:, 9) = pack(a, a > 20, [(i, i = 1, n)])
    r(:, 10) = unpack([1, 2, 3, 4, 5, 6, 7, 8], a > 20, -1)
    r(:6, 11) = reshape(reshape([1, 2, 3, 4], [2, 3], pad=[9], order=[2, 1]) + spread([10, 20], 2, 3), [6])
    r(:4, 12) = [findloc(a, 101), maxloc(m, dim=1), minloc(a, 1, back=.true.)]
    t = a
    p => t(n:1:-1)
    t = p
    r(:, 13) = t
    associate (odd => t(1::2), twice => 2*t(1))
      odd = t(2::2) + twice
    end associate
    r(:, 14) = t
    r(:, 15) = [((i*j, j = 1, i), i = 1, 3), size(pack(a, a > 20)), 0]
    r(:3, 16) = sum(m, 2, m > 1) + ubound(p, 1)
  end subroutine
end module

program where_forall_and_overlap
  use kernels
  implicit none
  integer :: got(8, 16, 3), want(8, 16), k
  call work(8, want)
  !$omp target teams distribute parallel do map(from: got)
  do k = 1, 3
    call work(8, got(:, :, k))
  end do
  do k = 1, 16
    if (any(got(:, k, :) /= spread(want(:, k), 2, 3))) print *, 'FAIL', k, got(:, k, 1), want(:, k)
  end do
  if (any(got /= spread(want, 3, 3))) error stop
  print '(a)', 'PASS'
end program
