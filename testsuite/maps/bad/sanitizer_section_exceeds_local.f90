! expect: section-exceeds-object line 8 runtime-only
program main
  implicit none
  call fill(11)
contains
  subroutine fill(n)
    integer :: n, a(3, 10)
    !$omp target map(from: a(:, 1:n))
    a = 1
    !$omp end target
    if (any(a /= 1)) error stop
  end subroutine
end program
