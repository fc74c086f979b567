//! The OpenMP routines that ompc's runtime serves in place of libgomp.
//!
//! The driver renames references in object files from `omp_NAME` to `ompc_NAME`, for each spelling here.

/// Called with C's convention, from C or through Fortran's `bind(C)`.
pub const C_ROUTINES: &[&str] = &[
    "get_num_devices",
    "get_initial_device",
    "get_device_num",
    "get_default_device",
    "set_default_device",
    "target_alloc",
    "target_free",
    "target_is_present",
    "target_is_accessible",
    "target_memcpy",
    "target_memcpy_rect",
    "target_memcpy_async",
    "target_memcpy_rect_async",
    "target_memset",
    "target_associate_ptr",
    "target_disassociate_ptr",
    "get_mapped_ptr",
    "init_allocator",
    "destroy_allocator",
    "alloc",
    "aligned_alloc",
    "calloc",
    "aligned_calloc",
    "realloc",
    "free",
    "get_max_threads_for_device",
    "get_num_interop_properties",
    "get_interop_int",
    "get_interop_ptr",
    "get_interop_str",
    "get_interop_name",
    "get_interop_type_desc",
    "get_interop_rc_desc",
];

/// gfortran's spellings, with arguments by reference.
pub const FORTRAN_ROUTINES: &[&str] = &[
    "get_num_devices_",
    "get_initial_device_",
    "get_device_num_",
    "get_default_device_",
    "set_default_device_",
    "set_default_device_8_",
    "init_allocator_",
    "init_allocator_8_",
    "destroy_allocator_",
    "get_max_threads_for_device_",
    "get_interop_str_",
    "get_interop_name_",
    "get_interop_type_desc_",
    "get_interop_rc_desc_",
];
