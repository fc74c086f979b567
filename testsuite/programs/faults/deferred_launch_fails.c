// What depends on a failed region never runs, or this would exit with success.
// ompc-test: only-on cuda-sim,hip-sim
// ompc-test: env OMPC_SIM_FAIL_LAUNCH=1
// ompc-test: refused-on any: deferred_launch_fails.c:9: on device 0
#include <unistd.h>

int main(void) {
  int x = 0;
#pragma omp target map(x) depend(out : x) nowait
  x++;
#pragma omp task depend(in : x)
  _exit(0);
}
