#include <stdio.h>

void report_after(volatile int *count)
{
#pragma omp target depend(in: count[0]) nowait
  printf("PASS\n");
}
