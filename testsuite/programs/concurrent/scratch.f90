! ompc-test: flags -fdo-concurrent=device -fopenacc
! With no `local`, iterations may still share scratch space, so long as each writes it before it reads it.
program scratch
  implicit none
  integer, parameter :: n = 300
  integer :: i, j, work(3), a(n), grid(8, n), total

  do concurrent (i = 1:n)
    do j = 1, 3
      work(j) = i * j
    end do
    a(i) = work(1) + work(2) + work(3)
  end do
  if (any(a /= [(6 * i, i = 1, n)])) stop 1

  total = 0
  !$acc data copyin(a) copyout(grid)
  do concurrent (j = 1:n, i = 1:8)
    grid(i, j) = a(j) + i
  end do
  !$acc parallel loop reduction(+:total) default(present)
  do concurrent (j = 1:n, i = 1:8)
    total = total + grid(i, j)
  end do
  !$acc end data
  if (total /= sum(grid) .or. grid(8, n) /= 6 * n + 8) stop 2
  print '(a)', 'PASS'
end program
