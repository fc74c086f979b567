! The device routines that gfortran 12's own omp_lib lacks.
program newer_routines
  use iso_c_binding
  use omp_lib
  implicit none
  integer(1), target :: bytes(8), back(8)
  type(c_ptr) :: there
  integer :: device
  device = omp_get_default_device()
  bytes = 1
  !$omp target data map(to: bytes)
  there = omp_target_memset(omp_get_mapped_ptr(c_loc(bytes), device), 5, 3_c_size_t, device)
  if (omp_target_memcpy_async(c_loc(back), there, 8_c_size_t, 0_c_size_t, 0_c_size_t, omp_initial_device, device, 0) /= 0) &
    error stop 'FAIL: copy'
  !$omp taskwait
  !$omp end target data
  if (any(back /= [5, 5, 5, 1, 1, 1, 1, 1]) .or. any(bytes /= 1)) error stop 'FAIL: values'
  if (omp_target_is_accessible(c_loc(bytes), 8_c_size_t, omp_initial_device) == 0) error stop 'FAIL: accessible'
  print '(a)', 'PASS'
end program
