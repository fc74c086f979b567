! A metadirective that may choose `teams`, and nestable locks.
program chosen_teams_and_nested_locks
  use omp_lib
  implicit none
  integer(omp_nest_lock_kind) :: lock
  integer :: teams(6), i, round, total, depth
  do round = 1, 2
    total = 0
    !$omp target map(from: teams) map(total)
    !$omp metadirective when(user={condition(round == 1)}, device={kind(nohost)}: &
    !$omp   teams distribute parallel do num_teams(3) reduction(+: total)) default(parallel do reduction(+: total))
    do i = 1, 6
      teams(i) = omp_get_num_teams()
      total = total + i
    end do
    !$omp end target
    if (any(teams /= merge(3, 1, round == 1)) .or. total /= 21) error stop 'FAIL: metadirective'
  end do

  total = 0
  !$omp target map(total) map(from: depth) map(alloc: lock)
  call omp_init_nest_lock(lock)
  !$omp parallel do num_threads(4)
  do i = 1, 8
    call omp_set_nest_lock(lock)
    call omp_set_nest_lock(lock)
    depth = omp_test_nest_lock(lock)
    call omp_unset_nest_lock(lock)
    call omp_unset_nest_lock(lock)
    total = total + i
    call omp_unset_nest_lock(lock)
  end do
  call omp_destroy_nest_lock(lock)
  !$omp end target
  if (total /= 36 .or. depth /= 3) error stop 'FAIL: locks'
  print '(a)', 'PASS'
end program
