! The Fortran routines, and a fill on the native stream.
! ompc-test: only-on cuda-sim,hip-sim
! ompc-test: flags -ldl
program properties
  use omp_lib
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    type(c_ptr) function dlopen(name, mode) bind(c)
      import
      character(kind=c_char) :: name(*)
      integer(c_int), value :: mode
    end function
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char) :: name(*)
    end function
    integer(c_int) function fill_async(address, byte, bytes, stream) bind(c)
      import
      type(c_ptr), value :: address, stream
      integer(c_int), value :: byte
      integer(c_size_t), value :: bytes
    end function
  end interface
  procedure(fill_async), pointer :: fill
  integer(omp_interop_kind) :: objects(2)
  integer(omp_interop_rc_kind) :: code
  integer(1), target :: bytes(64)
  type(c_ptr) :: stream

  !$omp target enter data map(alloc: bytes)
  !$omp target depend(out: bytes) nowait
  bytes = 1
  !$omp end target
  !$omp interop init(target, targetsync: objects(1)) init(prefer_type("cuda"), target: objects(2)) &
  !$omp& device(0) depend(inout: bytes)
  select case (omp_get_interop_str(objects(1), omp_ipr_fr_name) // ' ' // omp_get_interop_str(objects(2), omp_ipr_vendor_name))
  case ('cuda nvidia')
    call c_f_procpointer(dlsym(dlopen('libcuda.so.1' // c_null_char, 2), 'cuMemsetD8Async' // c_null_char), fill)
  case ('hip amd')
    call c_f_procpointer(dlsym(dlopen('libamdhip64.so.7' // c_null_char, 2), 'hipMemsetAsync' // c_null_char), fill)
  case default
    error stop 'FAIL: names'
  end select
  if (c_associated(omp_get_interop_ptr(objects(2), omp_ipr_targetsync, code))) error stop 'FAIL: a queue for target'
  if (code /= omp_irc_no_value .or. len(omp_get_interop_rc_desc(objects(2), code)) == 0) error stop 'FAIL: code'
  if (omp_get_interop_name(objects(1), omp_ipr_targetsync) /= 'targetsync') error stop 'FAIL: name'
  if (index(omp_get_interop_type_desc(objects(1), omp_ipr_targetsync), 'Stream_t') == 0) error stop 'FAIL: type'
  if (omp_get_num_interop_properties(objects(1)) /= 0) error stop 'FAIL: count'

  stream = omp_get_interop_ptr(objects(1), omp_ipr_targetsync)
  if (fill(omp_get_mapped_ptr(c_loc(bytes), 0), 7, 32_c_size_t, stream) /= 0) error stop 'FAIL: fill'
  !$omp interop use(objects(1)) depend(inout: bytes) nowait
  !$omp target update from(bytes) depend(in: bytes)
  if (any(bytes(:32) /= 7) .or. any(bytes(33:) /= 1)) error stop 'FAIL: order'
  !$omp interop destroy(objects(1)) destroy(objects(2))
  !$omp target exit data map(delete: bytes)
  if (omp_get_interop_int(objects(1), omp_ipr_fr_id, code) /= 0 .or. code /= omp_irc_empty) error stop 'FAIL: destroyed'
  print '(a)', 'PASS'
end program
