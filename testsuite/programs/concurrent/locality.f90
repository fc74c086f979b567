! ompc-test: flags -stdpar=gpu
! Locality specifiers and `reduce`, which the host compiler need not know.
program locality
  use omp_lib
  implicit none
  integer, parameter :: n = 500
  integer :: i, j, a(n), b(n), total, top, bottom, bits, t, work(4), bins(3)
  logical :: every, some
  real(8) :: product

  a = [(mod(7 * i, 101), i = 1, n)]
  total = 5; top = -1; bottom = 1000; bits = 0; every = .true.; some = .false.; product = 1
  do concurrent (i = 1:n) reduce(+:total) reduce(max:top) reduce(min:bottom) reduce(ior:bits) &
      reduce(.and.:every) reduce(.or.:some) reduce(*:product) shared(a) default(none)
    total = total + a(i)
    top = max(top, a(i))
    bottom = min(bottom, a(i))
    bits = ior(bits, a(i))
    every = every .and. a(i) < 101
    some = some .or. a(i) == 50
    if (i <= 10) product = product * 2
  end do
  if (total /= 5 + sum(a) .or. top /= 100 .or. bottom /= 0 .or. bits /= 127) stop 1
  if (.not. (every .and. some) .or. product /= 1024) stop 2

  t = 3; work = 9
  do concurrent (i = 1:n) local_init(t) local(work)
    t = t + i
    work = [1, 2, 3, 4] * t
    b(i) = sum(work)
  end do
  if (t /= 3 .or. any(work /= 9) .or. any(b /= [(10 * (3 + i), i = 1, n)])) stop 3

  bins = 1
  do concurrent (j = 1:3, i = 1:n, a(i) > 10 * j) reduce(+:bins)
    bins(j) = bins(j) + 1
  end do
  if (any(bins /= [(1 + count(a > 10 * j), j = 1, 3)])) stop 4

  ! Data on the device is used there, and not copied back.
  !$omp target enter data map(to: a)
  b = a
  do concurrent (i = 1:n)
    a(i) = a(i) + 1
  end do
  !$omp target exit data map(from: a)
  if (any(a /= b + 1)) stop 5
  print '(a)', 'PASS'
end program
