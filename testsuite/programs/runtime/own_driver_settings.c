/* The program has asked for a larger stack than ompc needs, and has turned on peer access.
   ompc-test: only-on cuda-sim,hip-sim
   ompc-test: flags -ldl
   ompc-test: env OMPC_SIM_CUDA_DEVICES=2 OMPC_SIM_HIP_DEVICES=2 */
#include "driver.h"

enum { STACK_LIMIT = 0, STACK_BYTES = 40000 };

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(void)
{
  int is_cuda = IS_CUDA, n = 6;
  setenv("OMPC_DEVICES", is_cuda ? "cuda:2" : "hip:2", 1);
  void *peer, *from = omp_target_alloc(8, 1), *to = omp_target_alloc(8, 0);
  if (is_cuda) {
    EXPECT(!CUDA(cuCtxSetLimit, STACK_LIMIT, STACK_BYTES));
    EXPECT(!CUDA(cuDevicePrimaryCtxRetain, &peer, 1) && !CUDA(cuCtxEnablePeerAccess, peer, 0));
  } else {
    EXPECT(!HIP(hipDeviceSetLimit, STACK_LIMIT, STACK_BYTES) && !HIP(hipDeviceEnablePeerAccess, 1, 0));
  }
  EXPECT(!omp_target_memcpy(to, from, 8, 0, 0, 0, 1) && (is_cuda || !HIP(hipGetLastError, 0)));
#pragma omp target map(n)
  n = fibonacci(n);
  size_t bytes;
  EXPECT(!(is_cuda ? CUDA(cuCtxGetLimit, &bytes, STACK_LIMIT) : HIP(hipDeviceGetLimit, &bytes, STACK_LIMIT)));
  EXPECT(n == 8 && bytes == STACK_BYTES);
  puts("PASS");
}
