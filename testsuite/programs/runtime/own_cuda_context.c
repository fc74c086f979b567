/* A context that the program has made stays current. A primary one gives way to the directive's, and pinned memory
   starts no GPU but the default one.
   ompc-test: only-on cuda-sim
   ompc-test: flags -ldl
   ompc-test: env OMPC_DEVICES=cuda:3 OMPC_SIM_CUDA_DEVICES=3 */
#include "driver.h"

static void *current_after_a_region(void)
{
  void *context;
  int ran = 0;
#pragma omp target map(ran)
  ran = 1;
  EXPECT(ran && !CUDA(cuCtxGetCurrent, &context));
  return context;
}

int main(void)
{
  void *own, *primary, *other;
  int flags, is_active;
  omp_set_default_device(1);
  omp_alloctrait_t pinned = {omp_atk_pinned, omp_atv_true};
  EXPECT(omp_alloc(8, omp_init_allocator(omp_default_mem_space, 1, &pinned)));
  EXPECT(!CUDA(cuDevicePrimaryCtxRetain, &primary, 1) && current_after_a_region() == primary);
  EXPECT(!CUDA(cuCtxCreate_v2, &own, 0, 0) && current_after_a_region() == own);
  EXPECT(!CUDA(cuDevicePrimaryCtxGetState, 0, &flags, &is_active) && !is_active);
  EXPECT(!CUDA(cuCtxCreate_v2, &own, 0, 1) && current_after_a_region() == own);
  EXPECT(!CUDA(cuDevicePrimaryCtxRetain, &other, 2) && !CUDA(cuCtxSetCurrent, other));
  EXPECT(current_after_a_region() == primary);
  puts("PASS");
}
