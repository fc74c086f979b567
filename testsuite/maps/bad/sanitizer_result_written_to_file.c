// expect: result-not-copied-back line 11 runtime-only
#include <stdio.h>

int main(void) {
  double a[4] = {0};
  FILE *file = tmpfile();
#pragma omp target enter data map(to: a)
#pragma omp target
  a[2] = 1;
#pragma omp target exit data map(delete: a)
  return fwrite(a, sizeof *a, 4, file) != 4;
}
