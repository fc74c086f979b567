/* ompc-test: refused-on cuda,hip,opencl: the driver has shut down */
#include <stdio.h>
#include <stdlib.h>

static int count;

static void increment(void)
{
#pragma omp target map(count)
  count++;
  puts(count == 2 ? "PASS" : "");
}

int main(void)
{
  atexit(increment);
  increment();
}
