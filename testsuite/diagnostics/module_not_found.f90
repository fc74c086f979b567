subroutine s(a)
  use absent
  real :: a(8)
  !$omp target
  a(1) = weight   ! may be the module's, so it gets no implicit type
  !$omp end target
end subroutine
