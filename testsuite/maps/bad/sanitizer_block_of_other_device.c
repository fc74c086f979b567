// expect: wrong-device line 10 runtime-only
#include <omp.h>
#include <stdlib.h>

int main(void) {
  int *p = omp_target_alloc(16, 1);
#pragma omp target is_device_ptr(p) device(1)
  p[0] = 1;
#pragma omp target is_device_ptr(p) device(0)
  p[0] = 2;
  omp_target_free(p, 1);
}
