! The Fortran module: mapped arrays and scalars, slices in place, device pointers, and waiting for nowait regions.
program mapped_slices
  use, intrinsic :: iso_c_binding
  use omp_lib
  use ompx
  implicit none
  integer, parameter :: n = 13
  integer :: group, members, m, i
  real(8), allocatable :: field(:, :), turned(:, :)
  real(8) :: total, column(n)
  logical :: found
  type(c_ptr), allocatable :: pointers(:)

  group = ompx_group_all()
  members = ompx_group_size(group)
  allocate (field(n, 0:members - 1), turned(n, 0:members - 1), pointers(members))
  field = -1
  ! Only the root has the whole field.
  do m = 0, members - 1
    if (m == 0) then
      !$omp target enter data map(to: field) device(m)
    else
      !$omp target enter data map(to: field(:, m)) device(m)
    end if
    !$omp target enter data map(alloc: total, found, column, turned) device(m)
    !$omp target map(alloc: field(:, m), total, found, turned) device(m) nowait
    do i = 1, n
      field(i, m) = 100 * m + i
    end do
    turned = m
    total = sum(field(:, m))
    found = m == members - 1
    !$omp end target
  end do

  call ompx_gather(field, field, n, ompx_real64, 0, group)
  call ompx_allreduce(total, total, 1_8, ompx_real64, ompx_sum, group)
  call ompx_reduce(found, found, 1, ompx_logical4, ompx_lor, 0, group)
  !$omp target update from(field, found) device(0)
  if (any(field /= reshape([((100 * m + i, i=1, n), m=0, members - 1)], shape(field))) .or. .not. found) error stop 1

  call ompx_scatter(field, column, n, ompx_real64, 0, group)
  call ompx_alltoall(turned, turned, n, ompx_real64, group)
  do m = 0, members - 1
    !$omp target update from(total, column, turned) device(m)
    if (total /= sum(field) .or. any(column /= field(:, m))) error stop 2
    if (any(turned /= spread([(i, i=0, members - 1)], 1, n))) error stop 3
  end do

  call ompx_allgather(column, turned, size(column), ompx_real64, group)
  call ompx_reduce_scatter(turned, column, n, ompx_real64, ompx_sum, group)
  call device_pointers(column)
  call ompx_broadcast_ptr(pointers, n, ompx_real64, members - 1, group)
  call ompx_barrier(group)
  do m = 0, members - 1
    !$omp target exit data map(from: column) map(delete: field(:, m), total, found, turned) device(m)
    if (any(column /= members * field(:, members - 1))) error stop 4
  end do
  call ompx_group_free(group)
  print '(a)', 'PASS'
contains
  subroutine device_pointers(array)
    real(8), target :: array(n)
    do m = 0, members - 1
      pointers(m + 1) = omp_get_mapped_ptr(c_loc(array), m)
    end do
  end subroutine
end program
