! What rewritten Fortran uses. It renames each of these, so that no name of the user's can hide one.
module ompc_host
  use, intrinsic :: iso_c_binding, only: c_char, c_null_char, c_int, c_int64_t, c_ptr, c_null_ptr, c_f_pointer
  implicit none
  intrinsic :: allocated, associated, int, kind, lbound, len, loc, merge, present, size, storage_size, transfer
  interface
    subroutine join() bind(c, name='ompc_join')
    end subroutine
    subroutine data_end() bind(c, name='ompc_data_end')
    end subroutine
    subroutine capture_dependences() bind(c, name='ompc_capture_dependences')
    end subroutine
    integer(c_int) function default_device() bind(c, name='ompc_get_default_device')
      import :: c_int
    end function
    integer(c_int) function device_kind(device) bind(c, name='ompc_device_kind')
      import :: c_int
      integer(c_int), value :: device
    end function
    integer(c_int64_t) function interop(handle, code, device, place) bind(c, name='ompc_interop')
      import :: c_char, c_int64_t
      integer(c_int64_t), value :: handle, code, device
      character(kind=c_char), intent(in) :: place(*)
    end function
    subroutine interop_end(nowait) bind(c, name='ompc_interop_end')
      import :: c_int64_t
      integer(c_int64_t), value :: nowait
    end subroutine
  end interface
end module
