! Correct: a mapped structure gets new storage for its component, which is mapped anew each time.
program main
  implicit none
  type field
    real(8), allocatable :: v(:)
  end type
  type(field) :: f
  real(8), allocatable :: old(:)
  integer :: round
  !$omp target enter data map(to: f)
  do round = 1, 4
    allocate(f%v(200000))
    !$omp target enter data map(alloc: f%v)
    !$omp target
    f%v = round
    !$omp end target
    !$omp target exit data map(from: f%v)
    if (any(f%v /= round)) error stop 'FAIL'
    call move_alloc(f%v, old)
  end do
  !$omp target exit data map(release: f)
  print '(a)', 'PASS'
end program
