! Values with allocatable components are copied deeply, and freed: the heap would not hold what they leaked.
! ompc-test: env OMPC_HEAP_SIZE=1M
module owners
  implicit none
  type :: column
    integer :: tag = 7
    real(8), allocatable :: v(:)
  end type
  type :: table
    type(column) :: first
    type(column), allocatable :: rest(:)
    character(3) :: name = 'abc'
  end type
contains
  type(column) function doubled(c)
    !$omp declare target
    type(column), intent(in) :: c
    doubled = c
    doubled%v = 2*c%v
  end function

  real(8) function work(k)
    !$omp declare target
    integer, intent(in) :: k
    type(table) :: s, t
    type(column), allocatable :: copies(:)
    allocate(s%first%v(0:499), source=1d0*k)
    s%rest = [doubled_ramp(k), s%first]
    t = s
    s%first%v = 0
    t%rest = t%rest(2:1:-1)
    t%first = doubled(t%first)
    allocate(copies(2), source=t%rest(2))
    t%rest(2) = column(3, [5d0])
    copies(1)%v(1) = -1
    s = table(t%first)
    work = sum(s%first%v) + sum(t%rest(1)%v) + lbound(t%rest(1)%v, 1) + sum(copies(2)%v) + t%rest(2)%v(1)*t%rest(2)%tag
    if (allocated(s%rest) .or. s%name /= 'abc') work = -1
  contains
    type(column) function doubled_ramp(n)
      integer, intent(in) :: n
      doubled_ramp = column(v=[2d0*n, 4d0*n])
    end function
  end function
end module

program values_that_own_storage
  use owners
  implicit none
  type(column) :: scratch
  real(8) :: got(4), sums(8)
  integer :: i, k
  !$omp target parallel do num_threads(4) map(from: got)
  do i = 1, 4
    do k = 1, 25
      got(i) = work(i)
    end do
  end do
  if (any(got /= [(1506*i + 15, i = 1, 4)])) error stop 'FAIL: assignment'

  allocate(scratch%v(2:4), source=1d0)
  !$omp target teams distribute parallel do private(scratch) map(from: sums)
  do i = 1, 8
    scratch%v(:) = i
    sums(i) = sum(scratch%v) + lbound(scratch%v, 1)
  end do
  if (any(sums /= [(3*i + 2, i = 1, 8)]) .or. any(scratch%v /= 1)) error stop 'FAIL: private'

  !$omp target map(from: sums)
  !$omp parallel do firstprivate(scratch) lastprivate(scratch) num_threads(4)
  do i = 1, 8
    scratch%v(2) = i
    sums(i) = sum(scratch%v)
  end do
  !$omp end target
  if (any(sums /= [(i + 2, i = 1, 8)]) .or. any(scratch%v /= [8, 1, 1])) error stop 'FAIL: firstprivate'
  print '(a)', 'PASS'
end program
