// expect: freed-while-mapped line 7 runtime-only
#include <stdlib.h>

int main(void) {
  int *p = calloc(50, sizeof *p);
#pragma omp target data map(p[0:50])
  free(p);
}
