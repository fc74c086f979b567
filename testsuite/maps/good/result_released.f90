! Correct: the last `exit data` copies back.
module field
  real(8), allocatable :: u(:, :)
contains
  subroutine finish()
    !$omp target exit data map(from: u)
  end subroutine
end module
program main
  use field
  allocate(u(0:9, 5))
  u = 1
  !$omp target enter data map(to: u)
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, 5
    do i = 1, 8
      u(i, j) = 2
    end do
  end do
  call finish()
  if (u(4, 3) /= 2) error stop 'FAIL'
  print '(a)', 'PASS'
end program
