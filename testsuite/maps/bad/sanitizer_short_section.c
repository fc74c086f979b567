// expect: section-too-short line 7 runtime-only
#include <stdlib.h>

int main(void) {
  int n = 5000;
  double *a = calloc(n, sizeof *a);
#pragma omp target teams distribute parallel for map(a[0:n / 100])
  for (int i = 0; i < n; i++) a[i] = 1;
  return a[n - 1] != 1;
}
