! expect: freed-while-mapped line 7 runtime-only
program main
  implicit none
  real, allocatable :: a(:)
  allocate(a(50))
  !$omp target enter data map(alloc: a)
  deallocate(a)
end program
