! A `dim` known only at run time, WHERE within FORALL, and names that a statement function or a length takes from its host.
subroutine run(r, d)
  implicit none
  integer :: r(19), d, a(2, 3), g(3, 3), i, k, plus
  plus(i) = 10 * i + k
  a = reshape([(i * i, i = 1, 6)], [2, 3])
  r(1:2) = sum(a, d)
  r(3:5) = maxloc(a, d - 1)
  r(6) = sum(cshift(a, 1, d), a == 1)
  r(7) = sum(eoshift(a, 1, dim=d - 1))
  r(8:10) = shape(spread(a, d, 5))
  g = 1
  g(2, 2) = -1
  forall (i = 1:3)
    where (g(:, i) > 0) g(:, i) = i
  end forall
  r(11:13) = g(2, :)
  k = 4
  r(14:15) = [(plus(i + 1), i = 1, 2)]
  block
    integer :: k
    k = 0
    r(16) = plus(k)
  end block
  r(17) = length()
  r(18:19) = [index(max('ab', 'abc', 'a'), 'c'), len(min('a', 'abc'))]
contains
  integer function length()
    character(k) :: text
    length = len(text)
  end function
end

program main
  implicit none
  integer :: r(19), d
  d = 2
  !$omp target map(from: r)
  call run(r, d)
  !$omp end target
  if (any(r /= [35, 56, 2, 2, 2, 9, 56, 2, 5, 3, 1, -1, 3, 24, 34, 4, 4, 3, 3])) then
    print *, r
    error stop
  end if
  print '(a)', 'PASS'
end
