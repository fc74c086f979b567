// In the shared library: a device function, and a region that works on data which the program has mapped.
#include "offset.h"

#pragma omp declare target
double shifted(double x) { return x + OFFSET; }
#pragma omp end declare target

double total(const double *a, int n) {
  double sum = 0;
#pragma omp target teams distribute parallel for map(present, alloc: a[0:n]) reduction(+: sum)
  for (int i = 0; i < n; i++) sum += a[i];
  return sum;
}
