// ompc-test: only-on cuda-sim,hip-sim
// ompc-test: env OMPC_SIM_FAIL_ALLOCATION=2
// ompc-test: refused-on any: deferred_out_of_memory.c:9: on device 0
static double first[100000], second[100000];

int main(void) {
#pragma omp target enter data map(to : first) depend(out : first) nowait
  // The program's exit waits for it, and must not report success.
#pragma omp target enter data map(to : second) depend(in : first) nowait
}
