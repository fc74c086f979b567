/* The cost of an empty region with three arrays that are present, in seconds. Any offload compiler can build it. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  enum { N = 1000, REGIONS = 2000 };
  static double a[N], b[N], c[N];
  double least = 1;
  int on_host = 1;
#pragma omp target map(from: on_host)
  on_host = omp_is_initial_device();
#pragma omp target data map(to: a, b, c)
  for (int round = 0; round < 50; round++) {
    double start = omp_get_wtime();
    for (int region = 0; region < REGIONS; region++) {
#pragma omp target map(a, b, c)
      {}
    }
    double each = (omp_get_wtime() - start) / REGIONS;
    if (each < least) least = each;
  }
  printf("launch %g\n", least);
  return on_host;
}
