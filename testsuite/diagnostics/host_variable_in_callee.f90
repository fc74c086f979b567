module settings
  real :: gain = 2
contains
  real function amplify(x)
    amplify = gain*x
  end function
  subroutine run(x)
    !$omp target map(x)
    x = amplify(x)
    !$omp end target
  end subroutine
end module
