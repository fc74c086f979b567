// ompc-test: only-on cuda-sim,hip-sim
// ompc-test: env OMPC_SIM_FAIL_LAUNCH=3
// ompc-test: refused-on any: chain_fails.c:8 or
int main(void) {
  int x[1] = {0};
#pragma omp target data map(x)
  for (int step = 0; step < 5; step++) {
#pragma omp target
    x[0]++;
#pragma omp target
    x[0]--;
  }
}
