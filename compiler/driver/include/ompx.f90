! The Fortran form of ompx.h. The driver writes the generic interfaces where the comment below says.
module ompx
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_ptr
  implicit none
  private :: c_int, c_int64_t, c_ptr

  integer, parameter :: ompx_group_kind = c_int
  integer(c_int), parameter :: ompx_group_null = 0
  integer(c_int), parameter :: ompx_int8 = 101, ompx_int16 = 103, ompx_int32 = 105, ompx_int64 = 107
  integer(c_int), parameter :: ompx_float = 109, ompx_double = 110, ompx_float_complex = 111, ompx_double_complex = 112
  integer(c_int), parameter :: ompx_byte = 102, ompx_logical4 = ompx_int32
  integer(c_int), parameter :: ompx_real32 = ompx_float, ompx_real64 = ompx_double
  integer(c_int), parameter :: ompx_sum = 201, ompx_prod = 202, ompx_min = 203, ompx_max = 204
  integer(c_int), parameter :: ompx_band = 205, ompx_bor = 206, ompx_bxor = 207
  integer(c_int), parameter :: ompx_land = 208, ompx_lor = 209, ompx_lxor = 210

  interface
    integer(c_int) function ompx_group_all() bind(c, name='ompc_group_all')
      import
    end function
    integer(c_int) function ompx_group_create(count, devices) bind(c, name='ompc_group_create')
      import
      integer(c_int), value :: count
      integer(c_int), intent(in) :: devices(*)
    end function
    integer(c_int) function ompx_group_split(group, colors, color) bind(c, name='ompc_group_split')
      import
      integer(c_int), value :: group, color
      integer(c_int), intent(in) :: colors(*)
    end function
    integer(c_int) function ompx_group_merge(first, second) bind(c, name='ompc_group_merge')
      import
      integer(c_int), value :: first, second
    end function
    subroutine ompx_group_free(group) bind(c, name='ompc_group_free')
      import
      integer(c_int), value :: group
    end subroutine
    integer(c_int) function ompx_group_size(group) bind(c, name='ompc_group_size')
      import
      integer(c_int), value :: group
    end function
    integer(c_int) function ompx_group_device(group, member) bind(c, name='ompc_group_device')
      import
      integer(c_int), value :: group, member
    end function
    subroutine ompx_barrier(group) bind(c, name='ompc_barrier')
      import
      integer(c_int), value :: group
    end subroutine
    integer(c_int) function ompx_group_world() bind(c, name='ompc_group_world')
      import
    end function
    integer(c_int) function ompx_group_join(own) bind(c, name='ompc_group_join')
      import
      integer(c_int), value :: own
    end function
    integer(c_int) function ompx_group_rank(group, member) bind(c, name='ompc_group_rank')
      import
      integer(c_int), value :: group, member
    end function
    integer(c_int) function ompx_rank() bind(c, name='ompc_rank')
      import
    end function
    integer(c_int) function ompx_num_ranks() bind(c, name='ompc_num_ranks')
      import
    end function
    integer(c_int) function ompx_node_rank() bind(c, name='ompc_node_rank')
      import
    end function
    subroutine ompx_global_free(object) bind(c, name='ompc_global_free')
      import
      type(c_ptr), value :: object
    end subroutine
    subroutine ompx_unshare(mapped) bind(c, name='ompc_unshare')
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: mapped
      type(*), dimension(*) :: mapped
    end subroutine
    integer(c_int64_t) function ompx_global_size(object, rank) bind(c, name='ompc_global_size')
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: object
      type(*), dimension(*) :: object
      integer(c_int), value :: rank
    end function
    subroutine ompx_fence() bind(c, name='ompc_fence')
    end subroutine
    subroutine ompx_world_barrier() bind(c, name='ompc_world_barrier')
    end subroutine
  end interface

  ! GENERIC INTERFACES
end module
