! A collapsed nest is reordered so that its unit-stride index runs fastest, unless the program could tell.
program loop_order
  implicit none
  integer, parameter :: nx = 37, ny = 5, nz = 4
  integer :: a(nx, ny, nz), wanted(nx, ny, nz), turn(nx, ny), i, j, k, total, next

  a = 0
  wanted = 0
  do concurrent(i=2:nx, j=1:ny:2, k=1:nz)
    wanted(i, j, k) = i + 100*j + 1000*k
  end do
  total = 0
  !$omp target teams loop collapse(3) reduction(+: total)
  do i = nx, 2, -1
    do j = 1, ny, 2
      do k = 1, nz
        a(i, j, k) = a(i, j, k) + i + 100*j + 1000*k
        total = total + a(i, j, k)
      end do
    end do
  end do
  if (any(a /= wanted) .or. total /= sum(wanted)) error stop 'FAIL: outermost to innermost'

  !$omp target teams distribute parallel do collapse(3)
  do k = 1, nz
    do i = 2, nx
      do j = 1, ny, 2
        a(i, j, k) = a(i, j, k) - i - 100*j - 1000*k
      end do
    end do
  end do
  if (any(a /= 0)) error stop 'FAIL: middle to innermost'

  next = 0
  !$omp target parallel do collapse(2) num_threads(1) map(next)
  do i = 1, nx
    do j = 1, ny
      next = next + 1
      turn(i, j) = next
    end do
  end do
  if (any([transpose(turn)] /= [(i, i=1, nx*ny)])) error stop 'FAIL: one thread keeps the order'
  print '(a)', 'PASS'
end program
