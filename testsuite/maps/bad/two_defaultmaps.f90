! expect: conflicting-clauses line 3
program main
  !$omp target defaultmap(tofrom: scalar) defaultmap(firstprivate: scalar)
  k = 1
  !$omp end target
end program
