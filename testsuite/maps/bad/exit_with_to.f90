! expect: map-type-not-allowed line 4
program main
  real :: a(20)
  !$omp target exit data map(to: a)
end program
