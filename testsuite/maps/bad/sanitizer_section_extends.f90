! expect: section-extends-mapping line 8 runtime-only
program main
  implicit none
  integer :: a(10), n
  a = 0
  n = 8
  !$omp target enter data map(to: a(1:5))
  !$omp target update to(a(1:n))
  !$omp target exit data map(delete: a(1:5))
end program
