! Each collective against a host reference, on groups of 1 to 8 devices, with sizes that do not divide evenly.
program every_group
  use omp_lib
  use ompx
  implicit none
  integer :: group, members, i

  do members = 1, min(8, omp_get_num_devices())
    group = ompx_group_create(members, [(i, i=0, members - 1)])
    call check(1)
    call check(101)
    call check(32771 / members + 1)
    call ompx_group_free(group)
  end do
  print '(a)', 'PASS'
contains
  subroutine check(n)
    integer, intent(in) :: n
    ! Element, part, and member.
    real(8), allocatable :: given(:, :, :), send(:, :), recv(:, :), want(:, :)
    integer :: pattern, root, m, k

    allocate (given(n, 0:members - 1, 0:members - 1))
    allocate (send(n, 0:members - 1), recv(n, 0:members - 1), want(n, 0:members - 1))
    do m = 0, members - 1
      given(:, :, m) = reshape([((m + 1) * 1000003d0 + k * (m + 3), k=1, n * members)], shape(send))
      send = given(:, :, m)
      !$omp target enter data map(to: send) map(alloc: recv) device(m)
    end do
    do pattern = 1, 8
      root = mod(pattern, members)
      do m = 0, members - 1
        recv = -7 - m
        !$omp target update to(recv) device(m)
      end do
      select case (pattern)
      case (1); call ompx_broadcast(recv, size(recv), ompx_real64, root, group)
      case (2); call ompx_scatter(send, recv, n, ompx_real64, root, group)
      case (3); call ompx_gather(send, recv, n, ompx_real64, root, group)
      case (4); call ompx_allgather(send, recv, n, ompx_real64, group)
      case (5); call ompx_reduce(send, recv, size(send), ompx_real64, ompx_sum, root, group)
      case (6); call ompx_allreduce(send, recv, size(send), ompx_real64, ompx_sum, group)
      case (7); call ompx_reduce_scatter(send, recv, n, ompx_real64, ompx_sum, group)
      case (8); call ompx_alltoall(send, recv, n, ompx_real64, group)
      end select
      do m = 0, members - 1
        want = -7 - m
        select case (pattern)
        case (1); want = -7 - root
        case (2); want(:, 0) = given(:, m, root)
        case (3, 4); if (pattern == 4 .or. m == root) want = given(:, 0, :)
        case (5, 6); if (pattern == 6 .or. m == root) want = sum(given, 3)
        case (7); want(:, 0) = sum(given(:, m, :), 2)
        case (8); want = given(:, m, :)
        end select
        !$omp target update from(recv) device(m)
        if (any(recv /= want)) then
          print *, 'FAIL: pattern', pattern, 'members', members, 'count', n, 'member', m
          error stop 1
        end if
      end do
    end do
    do m = 0, members - 1
      !$omp target exit data map(from: send) map(delete: recv) device(m)
      if (any(send /= given(:, :, m))) error stop 2
    end do
  end subroutine
end program
