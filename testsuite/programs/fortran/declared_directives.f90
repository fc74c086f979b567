! declare reduction, mapper and variant, metadirective, and device addresses.
module boxes
  implicit none
  type :: box
    integer :: low = huge(0), high = -huge(0)
  end type
  type :: series
    integer :: used
    integer, pointer :: values(:)
  end type
  !$omp declare reduction(hull: box: omp_out = box(min(omp_out%low, omp_in%low), max(omp_out%high, omp_in%high)))
  !$omp declare mapper(series :: s) map(s, s%values(1:s%used))
  !$omp declare mapper(reading: series :: s) map(to: s, s%values(:s%used))
contains
  subroutine add_one(x, n)
    integer :: n, x(n), i
    !$omp target teams distribute parallel do has_device_addr(x)
    do i = 1, n
      x(i) = x(i) + 1
    end do
  end subroutine
end module

program declared_directives
  use boxes
  use omp_lib
  implicit none
  type(box) :: extent
  type(series) :: s
  integer :: i, place, a(0:9)
  logical :: apart
  !$omp declare reduction(times: integer: omp_out = omp_out*omp_in) initializer(omp_priv = 1)
  apart = omp_get_num_devices() > 0
  place = 1
  !$omp target teams distribute parallel do reduction(hull: extent) reduction(times: place)
  do i = 1, 50
    extent = box(min(extent%low, i - 7), max(extent%high, 2*i))
    if (mod(i, 10) == 0) place = place*2
  end do
  if (extent%low /= -6 .or. extent%high /= 100 .or. place /= 32) error stop 'FAIL: reduction'

  allocate (s%values(8), source=1)
  s%used = 5
  !$omp target
  s%values(:s%used) = 2
  !$omp end target
  !$omp target map(mapper(reading), tofrom: s)
  s%values(1) = 3
  !$omp end target
  if (sum(s%values) /= merge(13, 14, apart)) error stop 'FAIL: mapper'

  !$omp target map(from: place, a)
  place = where_am_i()
  !$omp metadirective when(device={kind(nohost)}: parallel do) default(simd)
  do i = 0, 9
    a(i) = i
  end do
  !$omp end target
  if (place /= merge(2, 1, apart)) error stop 'FAIL: variant'

  !$omp target data map(a) use_device_addr(a)
  call add_one(a(2:), 8)
  !$omp end target data
  if (any(a /= [0, 1, (i + 1, i = 2, 9)])) error stop 'FAIL: device address'
  print '(a)', 'PASS'
contains
  integer function on_device()
    on_device = 2
  end function
  integer function where_am_i()
    !$omp declare variant(on_device) match(device={kind(nohost)})
    where_am_i = 1
  end function
end program
