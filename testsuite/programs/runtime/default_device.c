/* The default device comes from the environment, and may be the host under either of its numbers.
   ompc-test: env OMP_DEFAULT_DEVICE=1 */
#include <omp.h>
#include <stdio.h>

static int where(void)
{
  int number;
#pragma omp target map(from: number)
  number = omp_get_device_num();
  return number;
}

int main(void)
{
  int host = omp_get_initial_device(), good = omp_get_default_device() == 1 && where() == 1;
  for (int device = -1; device <= host; device++) {
    omp_set_default_device(device);
    good &= omp_get_default_device() == device && where() == (device < 0 ? host : device);
  }
  puts(good ? "PASS" : "FAIL");
  return !good;
}
