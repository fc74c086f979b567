// ompc-test: only-on cuda-sim,hip-sim
// ompc-test: env OMPC_SIM_FAIL_COPY=1
// ompc-test: refused-on any: on device 0
#include <omp.h>
#include <unistd.h>

static double big[100000];

int main(void) {
  omp_target_memcpy_async(omp_target_alloc(sizeof big, 0), big, sizeof big, 0, 0, 0, omp_get_initial_device(), 0, 0);
#pragma omp taskwait
  _exit(0);
}
