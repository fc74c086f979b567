! Heat flows through a plate whose columns are shared among the ranks. Each gets its halos from its neighbours.
! Run with `mpirun -n 4 ./a.out`.                                                         ompc-test: runs-on every rank
program halo
  use omp_lib
  use ompx
  implicit none
  integer, parameter :: rows = 40, columns = 50, steps = 12, column_bytes = 8 * rows
  real(8), allocatable :: part(:, :), whole(:, :)
  integer :: rank, ranks, first, last, s, i, j

  rank = ompx_rank()
  ranks = ompx_num_ranks()
  call omp_set_default_device(mod(ompx_node_rank(), omp_get_num_devices()))
  first = rank * columns / ranks + 1
  last = (rank + 1) * columns / ranks
  allocate (whole(rows, 0:columns + 1), part(rows, first - 1:last + 1))
  whole = reshape([((mod(7 * i + 13 * j, 17), i = 1, rows), j = 0, columns + 1)], shape(whole))
  part = whole(:, first - 1:last + 1)

  !$omp target data map(part)
  call ompx_share(part, size(part, 2) * column_bytes)
  do s = 1, steps
    call step(part, .true.)
    call ompx_world_barrier()
    if (rank > 0) &
      call ompx_get(rank - 1, part, ompx_global_size(part, rank - 1) - 2 * column_bytes, part(1, first - 1), column_bytes)
    if (rank < ranks - 1) call ompx_get(rank + 1, part, column_bytes, part(1, last + 1), column_bytes)
    call ompx_world_barrier()
  end do
  call ompx_unshare(part)
  !$omp end target data

  ! The same on one process.
  do s = 1, steps
    call step(whole, .false.)
  end do
  if (any(part(:, first:last) /= whole(:, first:last))) error stop 'FAIL'
  call ompx_world_barrier()
  if (rank == 0) print '(a)', 'PASS'

contains

  subroutine step(t, on_device)
    real(8), contiguous, intent(inout) :: t(:, :)
    logical, intent(in) :: on_device
    real(8) :: next(size(t, 1), size(t, 2))
    integer :: i, j

    !$omp target data map(alloc: next) if(on_device)
    !$omp target teams distribute parallel do collapse(2) if(target: on_device)
    do j = 2, size(t, 2) - 1
      do i = 2, rows - 1
        next(i, j) = (t(i - 1, j) + t(i + 1, j) + t(i, j - 1) + t(i, j + 1)) / 4
      end do
    end do
    !$omp target teams distribute parallel do collapse(2) if(target: on_device)
    do j = 2, size(t, 2) - 1
      do i = 2, rows - 1
        t(i, j) = next(i, j)
      end do
    end do
    !$omp end target data
  end subroutine
end program
