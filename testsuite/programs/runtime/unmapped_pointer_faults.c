/* A pointer that was never mapped reaches the kernel unchanged, and a GPU then faults.
   ompc-test: only-on cuda-sim,hip-sim
   ompc-test: refused-on any: is host memory */
#include <stdlib.h>

int main(void)
{
  int *p = malloc(sizeof *p);
#pragma omp target
  *p = 1;
}
