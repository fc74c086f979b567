! A BLOCK frees its allocatables however it is left. Together these would not fit the heap.
! ompc-test: env OMPC_HEAP_SIZE=1048576
program main
  implicit none
  integer :: total, i
  total = 0
  !$omp target map(total)
  do i = 1, 90
    inner: block
      real, allocatable :: work(:)
      allocate (work(20000))
      work(i) = i
      total = total + int(work(i))
      if (mod(i, 3) == 0) cycle
      if (mod(i, 3) == 1) exit inner
      total = total + first(i)
    end block inner
  end do
  do i = 1, 90
    block
      real, allocatable :: work(:)
      allocate (work(20000))
      block
        real, allocatable :: more(:)
        allocate (more(20000))
        if (mod(i, 4) == 0) goto 30
        goto (10, 20), mod(i, 4)
      end block
      total = total + 1
10    total = total + size(work) / 20000
    end block
20  total = total + 1
30  continue
  end do
  !$omp end target
  if (total /= 45 * 91 + 30 + 22 * 3 + 23 * 2 + 23) error stop
  print '(a)', 'PASS'
contains
  integer function first(k)
    integer :: k
    block
      integer, allocatable :: work(:)
      allocate (work(20000))
      work(k) = 1
      first = work(k)
      if (k > 0) return
    end block
  end function
end
