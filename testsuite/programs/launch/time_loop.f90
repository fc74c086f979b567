! A time loop over present data waits once, unless the host could tell. What is only read is not copied back.
! ompc-test: only-on cuda-sim
! ompc-test: env OMPC_SIM_CALLS=calls.txt
program time_loop
  implicit none
  integer, parameter :: n = 200
  real(8), allocatable :: u(:), v(:)
  real(8) :: time, dt
  integer :: step, i, j, ticks

  allocate(u(n), v(n))
  u = 0; v = 1; time = 0; dt = 0.5d0
  !$omp target teams distribute parallel do
  do i = 1, n
    u(i) = v(i)
  end do
  if (calls('DtoH') /= 1) error stop 'copies back'

  !$omp target data map(u, v)
  if (calls('HtoD') /= 2) error stop 'copies in'
  do step = 1, 10
    !$omp target teams distribute parallel do map(v(1:n))
    do i = 1, n
      v(i) = u(i) + time
    end do
    if (mod(step, 2) == 0 .and. time >= 0) then
      !$omp target
      u(1) = v(1)
      !$omp end target
    end if
    time = time + dt
  end do
  if (calls('Synchronize') /= 1) error stop 'one wait'

  do step = 1, 3
    !$omp target
    u(2) = u(2) + 1
    !$omp end target
    call system_clock(ticks)
  end do
  if (calls('Synchronize') /= 3) error stop 'a timer can tell'

  ! Nothing can be added within these nests.
  do 10 step = 1, 2
  do 10 j = 1, 2
    !$omp target
    u(3) = u(3) + 1
    !$omp end target
10 continue
  !$omp parallel do collapse(2) num_threads(1)
  do step = 1, 2
    do j = 1, 2
      !$omp target
      u(3) = u(3) + 1
      !$omp end target
    end do
  end do
  !$omp end target data
  if (any(u(1:3) /= [13.5d0, 4d0, 9d0])) error stop 'values'
  if (calls('DtoH') /= 2) error stop 'copies out'
  print '(a)', 'PASS'
contains
  ! Also starts the log afresh.
  integer function calls(name)
    character(*), intent(in) :: name
    character(200) :: line
    integer :: unit, status
    calls = 0
    open(newunit=unit, file='calls.txt')
    do
      read(unit, '(a)', iostat=status) line
      if (status /= 0) exit
      if (index(line, name) > 0) calls = calls + 1
    end do
    close(unit, status='delete')
  end function
end program
