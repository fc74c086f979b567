// ompc-test: only-on cuda-sim,hip-sim
// ompc-test: env OMPC_SIM_FAIL_COPY=1 OMPC_SIM_MEMORY_MIB=1
#include <omp.h>
#include <stdio.h>

int main(void) {
  int x = 1, host = omp_get_initial_device(), absent = host + 1, *p = omp_target_alloc(sizeof x, 0);
  int good = p && !omp_target_alloc(8 << 20, 0) && !omp_target_alloc(sizeof x, absent);
  good &= omp_target_memcpy(p, &x, sizeof x, 0, 0, absent, host) != 0;
  good &= omp_target_memcpy_async(p, &x, sizeof x, 0, 0, absent, host, 0, 0) != 0;
  good &= omp_target_associate_ptr(&x, p, sizeof x, 0, absent) != 0;
  good &= omp_target_memcpy(p, &x, sizeof x, 0, 0, 0, host) != 0;
  puts(good ? "PASS" : "FAIL");
  return !good;
}
