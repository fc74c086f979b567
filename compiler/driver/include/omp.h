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

#if __GNUC__ < 16
extern void *omp_target_memset(void *, int, __SIZE_TYPE__, int);
#endif

extern int omp_get_max_threads_for_device(int);

#ifdef __cplusplus
}
#endif
#endif
