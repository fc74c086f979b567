! ompc-test: flags -fopenacc
! `kernels` gives what the serial program gives: reductions found, last values kept, recurrences left in order.
program kernels_scalars
  implicit none
  integer, parameter :: n = 200
  integer :: a(n), b(n, 5), order(n), i, j, step, total, top, last, running, where_big

  total = 1; top = 0; running = 0; where_big = 0
  !$acc kernels
  a = 3
  do i = 1, n
    last = i * i
    a(i) = a(i) + last
  end do
  do i = 1, n
    total = total + a(i)
    top = max(top, a(i))
  end do
  do i = 1, n
    running = running + 1
    order(i) = running
    if (a(i) < 1000) where_big = i
  end do
  b(:, 1) = a - total
  do step = 2, 5
    do i = 1, n
      b(i, step) = b(n + 1 - i, step - 1) + step
    end do
  end do
  !$acc end kernels
  if (last /= n * n .or. total /= 1 + sum(a) .or. top /= n * n + 3) stop 1
  if (running /= n .or. any(order /= [(i, i = 1, n)]) .or. where_big /= 31) stop 2
  if (any(b(:, 5) /= a - total + 14)) stop 3

  !$acc kernels
  do j = 1, 5
    total = 0
    do i = 1, n
      total = total + order(i) * j
    end do
    b(1, j) = total
  end do
  a(2:n) = a(1:n - 1)
  !$acc end kernels
  if (any(b(1, :) /= [(j * n * (n + 1) / 2, j = 1, 5)]) .or. total /= b(1, 5)) stop 4
  if (any(a(2:) /= [(i * i + 3, i = 1, n - 1)])) stop 5
  print '(a)', 'PASS'
end program
