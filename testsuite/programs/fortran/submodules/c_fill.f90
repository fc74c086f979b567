submodule(solver:first) second
  implicit none
contains
  module procedure fill
    integer :: i
    !$omp target teams distribute parallel do map(from: a)
    do i = 1, size(a)
      a(i) = shifted(i) + twice(base)
    end do
  end procedure
end submodule
