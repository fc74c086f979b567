/* What the pool holds must not make a later, larger request fail, or leave an error for the program's own HIP calls.
   ompc-test: flags -ldl
   ompc-test: only-on cuda-sim,hip-sim
   ompc-test: env OMPC_POOL=1 OMPC_SIM_MEMORY_MIB=64 */
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>

int main(void)
{
  void *small = omp_target_alloc(10 << 20, 0);
  omp_target_free(small, 0);
  void *again = omp_target_alloc(10 << 20, 0);
  omp_target_free(again, 0);
  int good = small && again == small && omp_target_alloc(60 << 20, 0) && !omp_target_alloc(10 << 20, 0);
  void *hip = dlopen("libamdhip64.so.7", RTLD_NOW | RTLD_NOLOAD);
  int (*last_error)(void) = hip ? dlsym(hip, "hipGetLastError") : NULL;
  good = good && (!hip || last_error() == 0);
  puts(good ? "PASS" : "FAIL");
  return !good;
}
