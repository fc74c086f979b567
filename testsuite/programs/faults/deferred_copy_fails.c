// Threads that wait for the same data must neither hang nor go on.
// ompc-test: only-on cuda-sim,hip-sim
// ompc-test: env OMPC_SIM_FAIL_COPY=1
// ompc-test: refused-on any: deferred_copy_fails.c:12: on device 0
#include <unistd.h>

static double big[100000];

int main(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp target enter data map(to : big) nowait
#pragma omp taskwait
    _exit(0);
  }
}
