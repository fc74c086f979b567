/* omp_target_free waits for a deferred copy that reads the memory from another device. */
#include <omp.h>
#include <stdio.h>

int main(void)
{
  static volatile int count;
  int host = omp_get_initial_device(), last = omp_get_num_devices() - 1, value = 7, other = 9, got = 0;
  int *from = omp_target_alloc(sizeof value, 0), *to = omp_target_alloc(sizeof value, last);
  omp_target_memcpy(from, &value, sizeof value, 0, 0, 0, host);
  omp_depend_t after_the_delay;
#pragma omp depobj(after_the_delay) depend(in: count)
#pragma omp target if(0) map(count) depend(out: count) nowait
  while (count < 20000000) count++;
  omp_target_memcpy_async(to, from, sizeof value, 0, 0, last, 0, 1, &after_the_delay);
  omp_target_free(from, 0);
  omp_target_memcpy(omp_target_alloc(sizeof value, 0), &other, sizeof other, 0, 0, 0, host);
#pragma omp taskwait
  omp_target_memcpy(&got, to, sizeof got, 0, 0, host, last);
  puts(got == 7 ? "PASS" : "FAIL");
}
