! Pointers and allocatables that device code associates and allocates, and strided pointers that it is given.
module lists
  implicit none
  type :: cell
    real(8) :: mass
    integer :: id
    real(8), pointer :: view(:, :) => null()
  end type
contains
  function evens(n) result(list)
    !$omp declare target
    integer, intent(in) :: n
    integer, allocatable :: list(:)
    integer :: i
    allocate (list(0))
    do i = 2, n, 2
      list = [list, i]
    end do
  end function
  subroutine resize(a, n)
    !$omp declare target
    integer, allocatable, intent(out) :: a(:)
    integer, intent(in) :: n
    allocate (a(-1:n), source=n)
  end subroutine
end module

program pointers_and_allocation
  use lists
  use iso_c_binding
  use omp_lib
  implicit none
  type(cell), target :: cells(6)
  type(cell) :: holder
  real(8), target :: grid(4, 6)
  real(8), pointer :: masses(:), column(:), flat(:)
  integer, allocatable :: scratch(:), never(:)
  integer :: total(6), i
  logical :: was_allocated
  type(c_ptr) :: buffer
  cells%mass = 1
  cells%id = 7
  grid = 0
  masses => cells(2:6:2)%mass
  holder%view(0:, 0:) => grid(2:3, :)
  allocate (scratch(3))

  !$omp target teams distribute parallel do private(column, scratch) map(from: total) map(grid)
  do i = 1, 6
    column => grid(:, i)
    column(1) = i
    scratch = i
    block
      integer, allocatable :: own(:)
      call resize(own, i)
      total(i) = sum(evens(i)) + sum(own) + lbound(own, 1) + sum(scratch)
    end block
  end do
  !$omp target map(holder, holder%view) map(from: was_allocated)
  masses = masses + [1, 2, 3]
  holder%view(1, 5) = 9
  was_allocated = allocated(never)
  !$omp end target
  buffer = omp_target_alloc(16_c_size_t, omp_get_default_device())
  !$omp target is_device_ptr(buffer)
  call c_f_pointer(buffer, flat, [2])
  flat = [3, 4]
  nullify (flat)
  !$omp end target
  !$omp target is_device_ptr(buffer) map(grid)
  call c_f_pointer(buffer, flat, [2])
  grid(4, 1:2) = flat
  !$omp end target
  call omp_target_free(buffer, omp_get_default_device())

  if (any(total /= [(i/2*(i/2 + 1) + i*(i + 2) - 1 + 3*i, i = 1, 6)])) error stop 'FAIL: allocation'
  if (any(cells%mass /= [1, 2, 1, 3, 1, 4]) .or. any(cells%id /= 7)) error stop 'FAIL: strided pointer'
  if (grid(3, 6) /= 9 .or. sum(grid) /= 37 .or. was_allocated) error stop 'FAIL: pointer component'
  print '(a)', 'PASS'
end program
