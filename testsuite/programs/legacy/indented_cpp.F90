! Preprocessor lines that are indented like the code around them. ompc-test: flags -ffree-line-length-none
program indented
  integer :: n
  #define THREE 3
  !$omp target map(from: n)
    #if THREE > 2
      n = THREE + __LINE__
    #else
      n = 0
    #endif
  !$omp end target
  if (n /= 10 .or. index(__FILE__, 'indented_cpp.F90') == 0) stop 1
  print '(a)', 'PASS'
end program
