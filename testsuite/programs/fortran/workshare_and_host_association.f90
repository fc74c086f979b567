! workshare, workdistribute, atomics, tasks, and internal procedures that use their host's variables in a region.
program workshare_and_host_association
  implicit none
  integer, parameter :: n = 40
  integer :: a(n, 3), b(n, 3), tickets(n), next, peak, i, offset, last, hist(0:3)
  real :: weight(n)
  a = 1
  !$omp target teams workdistribute
  b = 2*a + 1
  !$omp end target teams workdistribute
  !$omp target parallel map(from: peak)
  !$omp workshare
  a(:, 2) = a(:, 1) + b(:, 3)
  a = a + sum(a(1, :))
  a(2:, 3) = a(:n - 1, 2)
  peak = maxval(a)
  !$omp end workshare
  !$omp end target parallel
  if (any(a(:, 1) /= 7) .or. any(a(2:, 3) /= 10) .or. a(1, 3) /= 7 .or. peak /= 10) error stop 'FAIL: workshare'

  next = 0
  offset = 5
  hist = 1
  weight = 2
  !$omp target teams distribute parallel do map(next, peak) map(from: tickets) lastprivate(last) reduction(+: hist(1:2))
  do i = 1, n
    !$omp atomic capture
    next = next + 1
    tickets(i) = next
    !$omp end atomic
    !$omp atomic
    peak = max(peak, weighted(i))
    last = weighted(i)
    hist(1 + mod(i, 2)) = hist(1 + mod(i, 2)) + 1
  end do
  if (sum(tickets) /= n*(n + 1)/2 .or. peak /= 85 .or. last /= 85) error stop 'FAIL: atomics'
  if (any(hist /= [1, 21, 21, 1])) error stop 'FAIL: section reduction'

  !$omp target parallel num_threads(3) map(tickets)
  !$omp single
  do i = 1, 4
    !$omp task
    tickets(i) = -i
    !$omp end task
  end do
  !$omp end single
  !$omp end target parallel
  if (any(tickets(:4) /= [-1, -2, -3, -4])) error stop 'FAIL: tasks'
  print '(a)', 'PASS'
contains
  integer function weighted(k)
    integer, intent(in) :: k
    weighted = nint(weight(k)*k) + shift()
  end function
  integer function shift()
    shift = offset
  end function
end program
