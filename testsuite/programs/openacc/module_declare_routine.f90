! ompc-test: flags -fopenacc
! Module data under declare create, seq and vector routines, enter and exit data with finalize, and a serial region.
module chemistry
  implicit none
  integer :: nspec
  real(8), allocatable :: rate(:)
  !$acc declare create(nspec, rate)
contains
  pure real(8) function decay(y, k)
    !$acc routine seq
    real(8), intent(in) :: y
    integer, value :: k
    decay = y*rate(k)
  end function
  subroutine react(y)
    !$acc routine vector
    real(8), intent(inout) :: y(nspec)
    integer :: k
    !$acc loop vector
    do k = 1, nspec
      y(k) = y(k) - decay(y(k), k)
    end do
  end subroutine
end module

program module_declare_routine
  use chemistry
  implicit none
  integer, parameter :: cells = 10
  real(8), allocatable :: y(:, :)
  real(8) :: probe
  integer :: c, k, step, bad
  nspec = 35
  allocate (rate(nspec), y(nspec, cells))
  rate(:) = [(mod(k, 4)/4d0, k = 1, nspec)]
  y = spread([(1d0*c, c = 1, cells)], 1, nspec)
  !$acc update device(nspec, rate)
  !$acc enter data copyin(y)
  !$acc enter data copyin(y)
  do step = 1, 3
    !$acc parallel loop gang present(y) async(1)
    do c = 1, cells
      call react(y(:, c))
    end do
  end do
  !$acc serial present(y) copyout(probe) wait(1)
  probe = sum(y(2, :))
  !$acc end serial
  !$acc exit data copyout(y) finalize
  bad = merge(0, 1, probe == 55/8d0)
  do c = 1, cells
    bad = bad + count(y(:, c) /= c*(1 - rate)**3)
  end do
  deallocate (rate, y)
  if (bad /= 0) then
    print '(a,i0)', 'FAIL ', bad
    stop 1
  end if
  print '(a)', 'PASS'
end program
