! Allocatable components reach kernels as arguments, however they came to the device.
program components
  implicit none
  type fields
    integer, allocatable :: u(:, :), v(:), spare(:)
  end type
  type model
    type(fields) :: now
    integer :: scale = 3
  end type
  type(model) :: m
  type(fields) :: f
  integer :: i, j, sums(4)

  allocate (m%now%u(-1:6, 0:3), m%now%v(5:12), f%v(100), source=1)
  !$omp target teams distribute parallel do collapse(2)
  do j = 0, 3
    do i = 0, 5
      m%now%u(i, j) = m%scale*m%now%v(i + 6) + i - j
      if (i > 100) m%now%spare(i) = 0
    end do
  end do
  if (any(m%now%u(0:5, :) /= reshape([((3 + i - j, i=0, 5), j=0, 3)], [6, 4]))) error stop 'FAIL: implicit map'

  !$omp target data map(f%v(41:60))
  !$omp target teams distribute parallel do map(alloc: f%v(41:60))
  do i = 41, 60
    f%v(i) = i
  end do
  !$omp end target data
  if (sum(f%v) /= 80 + 1010) error stop 'FAIL: a section'

  !$omp target teams distribute parallel do private(f) map(from: sums)
  do j = 1, 4
    f%spare = [(i*j, i=1, 3)]
    sums(j) = f%spare(1) + f%spare(3)
  end do
  if (any(sums /= [4, 8, 12, 16])) error stop 'FAIL: private'

  !$omp target map(from: sums)
  allocate (m%now%spare(2))
  m%now%spare(2) = 9
  sums = m%now%spare(2)
  deallocate (m%now%spare)
  !$omp end target
  if (any(sums /= 9)) error stop 'FAIL: allocated in the region'
  print '(a)', 'PASS'
end program
