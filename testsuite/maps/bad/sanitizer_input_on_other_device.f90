! expect: wrong-device line 7 runtime-only
program main
  implicit none
  integer :: a(8), total
  a = 1
  !$omp target enter data map(to: a) device(1)
  !$omp target map(alloc: a) map(from: total) device(0)
  total = sum(a)
  !$omp end target
  !$omp target exit data map(delete: a) device(1)
  if (total /= 8) error stop
end program
