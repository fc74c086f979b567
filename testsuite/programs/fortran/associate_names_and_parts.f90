! Regions within the host's ASSOCIATE and SELECT TYPE, and arrays made of a part of each element.
program associate_names_and_parts
  implicit none
  type :: field
    real, allocatable :: v(:, :)
    real, pointer :: p(:)
  end type
  type, extends(field) :: scaled
    real :: factor = 3
  end type
  type :: cell
    integer :: q(3)
    character(2) :: mark
    complex :: z
  end type
  class(field), allocatable :: f
  class(*), allocatable :: anything(:)
  type(cell) :: cells(5)
  real, target :: line(8)
  integer :: i, picks(2)

  allocate(scaled :: f)
  allocate(f%v(0:3, 2), source=1.0)
  line = 0
  f%p => line(::2)
  associate (v => f%v, p => f%p, last => f%v(:, 2))
    !$omp target teams distribute parallel do
    do i = lbound(v, 1), ubound(v, 1)
      v(i, 1) = i
      p(i + 1) = last(i + 1) + i
    end do
  end associate
  if (any(f%v(:, 1) /= [0, 1, 2, 3]) .or. any(line /= [1, 0, 2, 0, 3, 0, 4, 0])) error stop 'FAIL: associate'

  cells%q(3) = [1, 2, 3, 4, 5]
  associate (same => cells)
    !$omp target
    same(2:)%q(3) = cells(:4)%q(3)
    !$omp end target
  end associate
  if (any(cells%q(3) /= [1, 1, 2, 3, 4])) error stop 'FAIL: overlap'

  select type (f)
  type is (field)
    error stop 'FAIL: type'
  class is (scaled)
    !$omp target teams distribute parallel do
    do i = 0, 3
      f%v(i, 2) = f%factor*i
    end do
  end select
  if (any(f%v(:, 2) /= [0, 3, 6, 9])) error stop 'FAIL: class is'

  allocate(anything(3), source=5_8)
  select type (numbers => anything)
  type is (integer(8))
    !$omp target
    numbers(2:) = numbers(2:) + [1, 2]
    !$omp end target
    if (any(numbers /= [5, 6, 7])) error stop 'FAIL: type is'
  class default
    error stop 'FAIL: type'
  end select

  cells = cell([1, 2, 3], 'ab', (0, 0))
  picks = [4, 2]
  !$omp target
  cells%q(2) = [(10*i, i = 1, 5)]
  cells(picks)%q(1) = cells(2:3)%q(2)
  cells(picks)%z%im = 1
  cells(::2)%mark(2:2) = 'x'
  cells(2:)%q(2) = cells(:4)%q(2)
  !$omp end target
  if (any(cells%q(1) /= [1, 30, 1, 20, 1]) .or. any(cells%q(2) /= [10, 10, 20, 30, 40])) error stop 'FAIL: parts'
  if (any(aimag(cells%z) /= [0, 1, 0, 1, 0]) .or. any(cells%mark /= ['ax', 'ab', 'ax', 'ab', 'ax'])) error stop 'FAIL: parts'
  print '(a)', 'PASS'
end program
