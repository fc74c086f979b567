/* With offloading disabled, regions run on the host and use its memory, but firstprivate still copies.
   ompc-test: env OMP_TARGET_OFFLOAD=DISABLED */
#include <omp.h>
#include <stdio.h>

int main(void)
{
  int shared[2] = {1, 2}, own[2] = {3, 4};
#pragma omp target map(to: shared) firstprivate(own)
  {
    shared[0] = omp_is_initial_device() ? own[1] : -1;
    own[0] = 0;
  }
  int good = omp_get_num_devices() == 0 && shared[0] == 4 && own[0] == 3;
  puts(good ? "PASS" : "FAIL");
  return !good;
}
