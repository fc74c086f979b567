! expect: access-outside-section line 10 runtime-only
program main
  implicit none
  real :: table(100), x
  integer :: pick(2)
  character(9) :: text = '3 77'
  table = 1
  read(text, *) pick
  !$omp target map(to: table(1:50), pick) map(from: x)
  x = table(pick(1)) + table(pick(2))
  !$omp end target
  if (x /= 2) error stop
end program
