! The procedures' arrays fit a stack of 8 MiB one at a time, but not if inlining adds them up.
! ompc-test: only-on cpu
program large_local_arrays
  implicit none
  integer, parameter :: n = 800000
  integer :: base(n)
  base = 0
  if (first() /= 1) error stop 'FAIL'
  if (second() /= 2) error stop 'FAIL'
  if (third() /= 3) error stop 'FAIL'
  print '(a)', 'PASS'
contains
  integer function first()
    integer :: own(n)
    !$omp target map(to: base) map(from: own)
    own = base + 1
    !$omp end target
    first = own(n)
  end function
  integer function second()
    integer :: own(n)
    !$omp target map(to: base) map(from: own)
    own = base + 2
    !$omp end target
    second = own(n)
  end function
  integer function third()
    integer :: own(n)
    !$omp target map(to: base) map(from: own)
    own = base + 3
    !$omp end target
    third = own(n)
  end function
end program
