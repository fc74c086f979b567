! ompc-test: flags -fdo-concurrent=device
! Scratch space that only a procedure reads, that only some indices tell apart, or that a pointer leads to.
module workers
  implicit none
contains
  pure subroutine overwrite(i, work, total)
    integer, intent(in) :: i
    integer, intent(out) :: work(8), total
    integer :: k
    do k = 1, 8
      work(k) = i * k
    end do
    total = sum(work)
  end subroutine

  pure subroutine reuse(i, work, total)
    integer, intent(in) :: i
    integer, intent(inout) :: work(8), total
    call overwrite(i, work, total)
  end subroutine
end module

program hidden_scratch
  use workers
  implicit none
  integer, parameter :: n = 70
  integer :: i, j, first(8), second(8), row(4), a(n), b(4, n)
  integer, target :: columns(4, n), space(4)
  integer, pointer :: p(:), q(:)
  character(3) :: word

  do concurrent (i = 1:n)
    call overwrite(i, first, a(i))
  end do
  if (any(a /= [(36 * i, i = 1, n)])) stop 1
  do concurrent (i = 1:n)
    call reuse(-i, second, a(i))
  end do
  if (any(a /= [(-36 * i, i = 1, n)])) stop 2

  do concurrent (i = 1:4, j = 1:n)
    row(i) = i * j
    b(i, j) = a(j)
    b(i, j) = b(i, j) + row(i)
  end do
  if (any(b /= reshape([((i * j - 36 * j, i = 1, 4), j = 1, n)], [4, n]))) stop 3

  q => space
  do concurrent (i = 1:n)
    q = i
    a(i) = sum(q)
  end do
  if (any(a /= [(4 * i, i = 1, n)])) stop 4

  do concurrent (i = 1:n)
    p => columns(:, i)
    p = i
  end do
  if (any(columns /= spread([(i, i = 1, n)], 1, 4))) stop 5

  word = 'no'
  do concurrent (i = 1:n)
    if (i == 7) word = 'yes'
  end do
  if (word /= 'yes') stop 6
  print '(a)', 'PASS'
end program
