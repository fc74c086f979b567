! What ompc has but older versions of gfortran's omp_lib lack. Each paragraph goes in if its first `omp_` name is new.

      integer(4), parameter :: omp_initial_device = -1, omp_invalid_device = -4

      interface
        type(c_ptr) function omp_get_mapped_ptr(ptr, device_num) bind(c)
          use, intrinsic :: iso_c_binding
          type(c_ptr), value :: ptr
          integer(c_int), value :: device_num
        end function
      end interface

      interface
        integer(c_int) function omp_target_is_accessible(ptr, size, device_num) bind(c)
          use, intrinsic :: iso_c_binding
          type(c_ptr), value :: ptr
          integer(c_size_t), value :: size
          integer(c_int), value :: device_num
        end function
      end interface

      interface
        type(c_ptr) function omp_target_memset(ptr, val, count, device_num) bind(c)
          use, intrinsic :: iso_c_binding
          type(c_ptr), value :: ptr
          integer(c_int), value :: val, device_num
          integer(c_size_t), value :: count
        end function
      end interface

      interface
        integer(c_int) function omp_target_memcpy_async(dst, src, length, dst_offset, src_offset, &
            dst_device_num, src_device_num, depobj_count, depobj_list) bind(c)
          use, intrinsic :: iso_c_binding
          import :: omp_depend_kind
          type(c_ptr), value :: dst, src
          integer(c_size_t), value :: length, dst_offset, src_offset
          integer(c_int), value :: dst_device_num, src_device_num, depobj_count
          integer(omp_depend_kind), optional :: depobj_list(*)
        end function
      end interface

      interface
        integer(c_int) function omp_target_memcpy_rect_async(dst, src, element_size, num_dims, volume, &
            dst_offsets, src_offsets, dst_dimensions, src_dimensions, dst_device_num, src_device_num, &
            depobj_count, depobj_list) bind(c)
          use, intrinsic :: iso_c_binding
          import :: omp_depend_kind
          type(c_ptr), value :: dst, src
          integer(c_size_t), value :: element_size
          integer(c_int), value :: num_dims, dst_device_num, src_device_num, depobj_count
          integer(c_size_t), intent(in) :: volume(*), dst_offsets(*), src_offsets(*), dst_dimensions(*), src_dimensions(*)
          integer(omp_depend_kind), optional :: depobj_list(*)
        end function
      end interface

      interface
        integer(4) function omp_get_max_threads_for_device(device_num)
          integer(4), intent(in) :: device_num
        end function
      end interface

      integer, parameter :: omp_interop_kind = 8, omp_interop_fr_kind = 4, omp_interop_property_kind = 4
      integer, parameter :: omp_interop_rc_kind = 4
      integer(8), parameter :: omp_interop_none = 0
      integer(4), parameter :: omp_ifr_cuda = 1, omp_ifr_cuda_driver = 2, omp_ifr_opencl = 3, omp_ifr_sycl = 4, &
          omp_ifr_hip = 5, omp_ifr_level_zero = 6, omp_ifr_hsa = 7, omp_ifr_last = 7
      integer(4), parameter :: omp_ipr_fr_id = -1, omp_ipr_fr_name = -2, omp_ipr_vendor = -3, &
          omp_ipr_vendor_name = -4, omp_ipr_device_num = -5, omp_ipr_platform = -6, omp_ipr_device = -7, &
          omp_ipr_device_context = -8, omp_ipr_targetsync = -9, omp_ipr_first = -9
      integer(4), parameter :: omp_irc_no_value = 1, omp_irc_success = 0, omp_irc_empty = -1, &
          omp_irc_out_of_range = -2, omp_irc_type_int = -3, omp_irc_type_ptr = -4, omp_irc_type_str = -5, &
          omp_irc_other = -6
      interface
        integer(4) function omp_get_num_interop_properties(interop) bind(c)
          integer(8), value :: interop
        end function
        integer(8) function omp_get_interop_int(interop, property_id, ret_code) bind(c)
          integer(8), value :: interop
          integer(4), value :: property_id
          integer(4), optional, intent(out) :: ret_code
        end function
        type(c_ptr) function omp_get_interop_ptr(interop, property_id, ret_code) bind(c)
          use, intrinsic :: iso_c_binding
          integer(8), value :: interop
          integer(4), value :: property_id
          integer(4), optional, intent(out) :: ret_code
        end function
        character(:) function omp_get_interop_str(interop, property_id, ret_code)
          pointer :: omp_get_interop_str
          integer(8), value :: interop
          integer(4), value :: property_id
          integer(4), optional, intent(out) :: ret_code
        end function
        character(:) function omp_get_interop_name(interop, property_id)
          pointer :: omp_get_interop_name
          integer(8), value :: interop
          integer(4), value :: property_id
        end function
        character(:) function omp_get_interop_type_desc(interop, property_id)
          pointer :: omp_get_interop_type_desc
          integer(8), value :: interop
          integer(4), value :: property_id
        end function
        character(:) function omp_get_interop_rc_desc(interop, ret_code)
          pointer :: omp_get_interop_rc_desc
          integer(8), value :: interop
          integer(4), value :: ret_code
        end function
      end interface
