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
