// ompc-test: only-on cuda-sim,hip-sim
// ompc-test: env OMPC_SIM_FAIL_LAUNCH=5
// ompc-test: refused-on any: launch_fails_among_tasks.c:11: on device 0
#include <unistd.h>

int main(void) {
  int x[4] = {0};
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int i = 0; i < 16; i++) {
#pragma omp target map(x[i % 4 : 1]) depend(inout : x[i % 4]) nowait
    x[i % 4]++;
  }
  _exit(0);
}
