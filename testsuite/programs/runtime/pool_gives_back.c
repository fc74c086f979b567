/* What the pool holds must not make a later, larger request fail.
   ompc-test: only-on cuda-sim,hip-sim
   ompc-test: env OMPC_POOL=1 OMPC_SIM_MEMORY_MIB=64 */
#include <omp.h>
#include <stdio.h>

int main(void)
{
  void *small = omp_target_alloc(10 << 20, 0);
  omp_target_free(small, 0);
  void *again = omp_target_alloc(10 << 20, 0);
  omp_target_free(again, 0);
  int good = small && again == small && omp_target_alloc(60 << 20, 0) && !omp_target_alloc(10 << 20, 0);
  puts(good ? "PASS" : "FAIL");
  return !good;
}
