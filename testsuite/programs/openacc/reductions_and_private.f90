! ompc-test: flags -fopenacc
! All reduction operators, a reduction spanning gang and vector loops, one on the parallel construct, and private arrays.
program reductions_and_private
  implicit none
  integer, parameter :: n = 90, m = 7
  integer :: i, j, s, hi, lo, band, bor, bxor, both, gangs, lowest, coef(3), work(3), poly(n), bad
  real(8) :: prod
  complex :: z
  logical :: every, some, odd, same
  s = 10; hi = -1000; lo = 1000; band = 1023; bor = 4096; bxor = 0; prod = 3; z = (1, 1)
  every = .true.; some = .false.; odd = .true.; same = .true.

  !$acc parallel loop gang vector reduction(+: s, z) reduction(*: prod) reduction(max: hi) reduction(min: lo) &
  !$acc& reduction(iand: band) reduction(ior: bor) reduction(ieor: bxor) &
  !$acc& reduction(.and.: every) reduction(.or.: some) reduction(.neqv.: odd) reduction(.eqv.: same)
  do i = 1, n
    s = s + i
    z = z + cmplx(1, -i)
    if (mod(i, 10) == 0) prod = prod*(-2)
    hi = max(hi, -5 - abs(i - 40))
    lo = min(lo, 5 + abs(i - 40))
    band = iand(band, not(2**mod(i, 5)))
    bor = ior(bor, i)
    bxor = ieor(bxor, i)
    every = every .and. i > 0
    some = some .or. i == 77
    odd = odd .neqv. i <= 3
    same = same .eqv. i > 2
  end do

  both = 1
  !$acc parallel loop gang reduction(+: both)
  do j = 1, m
    !$acc loop vector reduction(+: both)
    do i = 1, n
      both = both + i*j
    end do
  end do

  gangs = 0
  lowest = 99
  coef = [1, 2, 1]
  !$acc parallel num_gangs(4) firstprivate(coef) reduction(+: gangs) reduction(min: lowest) copyout(poly)
  gangs = gangs + 1   ! once per gang
  coef(2) = -coef(2)
  lowest = min(lowest, coef(2))
  !$acc loop gang vector private(work)
  do i = 1, n
    work = coef*[1, i, i*i]
    poly(i) = work(1) + work(2) + work(3)
  end do
  !$acc end parallel

  bad = count([s, hi, lo, band, bor, bxor, both, lowest] /= [4105, -5, 5, 992, 4223, 91, 1 + 28*4095, -2])
  if (prod /= -1536 .or. z /= (91, -4094) .or. gangs < 1 .or. gangs > 4) bad = bad + 1
  if (.not. (every .and. some .and. same) .or. odd .or. coef(2) /= 2) bad = bad + 1
  bad = bad + count(poly /= [((i - 1)**2, i = 1, n)])
  if (bad /= 0) then
    print '(a,i0)', 'FAIL ', bad
    stop 1
  end if
  print '(a)', 'PASS'
end program
