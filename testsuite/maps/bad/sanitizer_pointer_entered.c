// expect: pointer-without-section line 8 runtime-only
#include <stdlib.h>

int main(void) {
  int *p = calloc(5, sizeof *p);
#pragma omp target enter data map(to: p)
#pragma omp target
  p[2] = 1;
#pragma omp target exit data map(from: p)
  return p[2] != 1;
}
