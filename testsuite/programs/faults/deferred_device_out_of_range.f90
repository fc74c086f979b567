! ompc-test: refused-on any: deferred_device_out_of_range.f90:5: device number -7 is out of range
program deferred_device_out_of_range
  integer :: x
  x = 0
  !$omp target update to(x) device(x - 7) nowait
  !$omp taskwait
end program
