// OMP_AVAILABLE_DEVICES picks three of the four devices, and OMP_NUM_DEVICES keeps two of those.
// ompc-test: env OMPC_DEVICES=cpu:4 OMP_AVAILABLE_DEVICES=3,kind(cpu)[0:2] OMP_NUM_DEVICES=2
// ompc-test: only-on cpu
#include <omp.h>
#include <stdio.h>

int main(void) {
  int devices = 0, limit = 0;
#pragma omp target device(1) thread_limit(1000000) map(from : devices, limit)
  devices = omp_get_num_devices(), limit = omp_get_thread_limit();
  int wrong = devices != 2 || omp_get_num_devices() != 2 || limit != omp_get_max_threads_for_device(1);
  puts(wrong ? "FAIL" : "PASS");
  return wrong;
}
