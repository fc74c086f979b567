program directives_across_files
  use between
  use omp_lib
  implicit none
  type(strip), allocatable :: strips(:, :)
  type(sheet) :: page
  integer :: i, j, place, width

  call search([3.0, 9.0, 4.0], 3, place, width)
  if (place /= 2 .or. width /= 6) error stop 'FAIL: reductions'

  allocate(strips(0:2, 2))
  do j = 1, 2
    do i = 0, 2
      strips(i, j)%n = 3 + i
      allocate(strips(i, j)%values(3 + i), source=0.0)
    end do
  end do
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, 2
    do i = 0, 2
      strips(i, j)%values = i + 10*j
    end do
  end do
  if (any([((sum(strips(i, j)%values) /= (3 + i)*(i + 10*j), i = 0, 2), j = 1, 2)])) error stop 'FAIL: whole array'

  !$omp target map(mapper(inner), tofrom: strips(1:, 2))
  do i = 1, 2
    strips(i, 2)%values(2:strips(i, 2)%n - 1) = -1
  end do
  !$omp end target
  if (any(strips(2, 2)%values /= [22, -1, -1, -1, 22]) .or. any(strips(0, 2)%values /= 20)) error stop 'FAIL: section'

  !$omp target enter data map(to: strips)
  !$omp target
  strips(0, 1)%values = 1
  strips(1, 1)%values = 2
  strips(2, 1)%values = 3
  !$omp end target
  !$omp target update from(iterator(k = 2:0:-2): strips(k, 1)%values(1:k))
  !$omp target exit data map(release: strips)
  if (any(strips(2, 1)%values /= [3, 3, 12, 12, 12]) .or. any(strips(1, 1)%values /= 11)) error stop 'FAIL: iterator'

  page%edge = strips(0, 2)
  page%weights = [1, 2, 3]
  !$omp target map(page)
  page%edge%values = page%edge%values*page%weights
  !$omp end target
  if (any(page%edge%values /= [20, 40, 60])) error stop 'FAIL: component'
  print '(a)', 'PASS'
end program
