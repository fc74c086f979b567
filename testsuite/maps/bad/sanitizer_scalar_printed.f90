! expect: scalar-result-lost line 11 runtime-only
program main
  implicit none
  integer :: found, i
  found = 0
  !$omp target
  do i = 1, 9
    if (i * i == 49) found = i
  end do
  !$omp end target
  print *, found
end program
