/* The host compiler's omp.h, and the device routines that ompc has but older versions of it lack. */
#include_next <omp.h>

#ifndef OMPC_OMP_H
#define OMPC_OMP_H
#ifdef __cplusplus
extern "C" {
#endif

#if __GNUC__ < 13
enum { omp_initial_device = -1, omp_invalid_device = -4 };
extern void *omp_get_mapped_ptr(const void *, int);
extern int omp_target_is_accessible(const void *, __SIZE_TYPE__, int);
extern int omp_target_memcpy_async(void *, const void *, __SIZE_TYPE__, __SIZE_TYPE__, __SIZE_TYPE__, int, int, int,
                                   omp_depend_t *);
extern int omp_target_memcpy_rect_async(void *, const void *, __SIZE_TYPE__, int, const __SIZE_TYPE__ *,
                                        const __SIZE_TYPE__ *, const __SIZE_TYPE__ *, const __SIZE_TYPE__ *,
                                        const __SIZE_TYPE__ *, int, int, int, omp_depend_t *);
#endif

#if __GNUC__ < 15
#ifdef __cplusplus
#define OMPC_OPTIONAL = 0
#else
#define OMPC_OPTIONAL
#endif
typedef __INTPTR_TYPE__ omp_intptr_t;
__extension__ typedef enum omp_interop_t { omp_interop_none = 0, __omp_interop_t_max__ = __UINTPTR_MAX__ } omp_interop_t;
typedef enum omp_interop_fr_t {
  omp_ifr_cuda = 1, omp_ifr_cuda_driver, omp_ifr_opencl, omp_ifr_sycl, omp_ifr_hip, omp_ifr_level_zero, omp_ifr_hsa,
  omp_ifr_last = omp_ifr_hsa
} omp_interop_fr_t;
typedef enum omp_interop_property_t {
  omp_ipr_targetsync = -9, omp_ipr_device_context, omp_ipr_device, omp_ipr_platform, omp_ipr_device_num,
  omp_ipr_vendor_name, omp_ipr_vendor, omp_ipr_fr_name, omp_ipr_fr_id,
  omp_ipr_first = omp_ipr_targetsync
} omp_interop_property_t;
typedef enum omp_interop_rc_t {
  omp_irc_other = -6, omp_irc_type_str, omp_irc_type_ptr, omp_irc_type_int, omp_irc_out_of_range, omp_irc_empty,
  omp_irc_success, omp_irc_no_value
} omp_interop_rc_t;
extern int omp_get_num_interop_properties(omp_interop_t);
/* The return code is an `int` in OpenMP 5.1 and an `omp_interop_rc_t` later, so either is taken. */
extern omp_intptr_t omp_get_interop_int(omp_interop_t, omp_interop_property_t, void * OMPC_OPTIONAL);
extern void *omp_get_interop_ptr(omp_interop_t, omp_interop_property_t, void * OMPC_OPTIONAL);
extern const char *omp_get_interop_str(omp_interop_t, omp_interop_property_t, void * OMPC_OPTIONAL);
extern const char *omp_get_interop_name(omp_interop_t, omp_interop_property_t);
extern const char *omp_get_interop_type_desc(omp_interop_t, omp_interop_property_t);
extern const char *omp_get_interop_rc_desc(omp_interop_t, omp_interop_rc_t);
#undef OMPC_OPTIONAL
#endif

#if __GNUC__ < 16
extern void *omp_target_memset(void *, int, __SIZE_TYPE__, int);
#endif

extern int omp_get_max_threads_for_device(int);

#ifdef __cplusplus
}
#endif
#endif
