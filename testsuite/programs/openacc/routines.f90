! ompc-test: flags -fopenacc
program routines
  use, intrinsic :: iso_c_binding
  use, intrinsic :: openacc
  implicit none
  type field
    real(8), allocatable :: v(:)
    integer, pointer :: p(:)
  end type
  type(field) :: f
  integer, target :: t(6)
  integer :: a(4, 3), b(12), i
  complex :: z
  logical :: there, on_host
  character(80) :: name
  type(c_ptr) :: raw

  a = 1
  z = (1, 2)
  call acc_copyin(a)
  call acc_pcopyin(a(1, 2), 16)
  call acc_copyin(z)
  if (.not. (acc_is_present(a(:, 2:3)) .and. acc_is_present(a(1, 1), 48_8)) .or. acc_is_present(b)) stop 1
  !$acc parallel loop present(a, z) async(1)
  do i = 1, 4
    a(i, :) = i + int(aimag(z))
  end do
  call acc_update_self_async(a(2:4:2, 3), 1)
  call acc_wait(1)
  if (any(a(:, 3) /= [1, 4, 1, 6]) .or. .not. acc_async_test(1)) stop 2

  raw = acc_malloc(48)
  call acc_memcpy_device(raw, acc_deviceptr(a), 48_8)
  call acc_memcpy_from_device(b, raw, 48)
  call acc_free(raw)
  if (b(5) /= 3) stop 3
  call acc_copyout_finalize(a)
  call acc_delete(z)
  if (a(1, 1) /= 3 .or. acc_is_present(a) .or. acc_is_present(z)) stop 4

  ! A clause is shallow, so the component's own clause is the one that copies it back.
  allocate(f%v(6))
  f%v = 1
  t = 5
  f%p => t
  !$acc enter data copyin(f, t)
  if (acc_is_present(f%v)) stop 5
  !$acc enter data copyin(f%v) attach(f%p)
  !$acc parallel loop present(f)
  do i = 1, 6
    f%v(i) = f%v(i) + f%p(i)
  end do
  !$acc exit data copyout(f%v) detach(f%p)
  !$acc exit data delete(f, t)
  if (any(f%v /= 6)) stop 6

  !$acc serial copyout(there, on_host)
  there = acc_on_device(acc_device_not_host)
  on_host = acc_on_device(acc_device_host)
  !$acc end serial
  call acc_get_property_string(0, acc_get_device_type(), acc_property_name, name)
  if (.not. there .or. on_host .or. name == ' ' .or. name(80:) /= ' ') stop 7
  if (acc_wait_any(2, [acc_async_sync, 1]) /= 2) stop 8
  print '(a)', 'PASS'
end program
