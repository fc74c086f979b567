// One compute-bound job, in slices over one device and over two. Prints the best time of each.
#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { N = 1 << 12, STEPS = 8000, RUNS = 500 };
static double x[N];

static double seconds_on(int devices) {
  for (int i = 0; i < N; i++) x[i] = i;
  double start = omp_get_wtime();
  for (int d = 0; d < devices; d++) {
    int count = N / devices;
    double *slice = x + d * count;
#pragma omp target teams distribute parallel for device(d) map(slice[0:count]) nowait
    for (int i = 0; i < count; i++)
      for (int step = 0; step < STEPS; step++) slice[i] = 0.5 * slice[i] + 1;
  }
#pragma omp taskwait
  return omp_get_wtime() - start;
}

int main(void) {
  double best[2] = {INFINITY, INFINITY};
  for (int run = 0; run < 2 * RUNS; run++) {
    best[run % 2] = fmin(best[run % 2], seconds_on(1 + run % 2));
    for (int i = 0; i < N; i++)
      if (fabs(x[i] - 2) > 1e-12) return 1;
  }
  printf("%g %g\n", best[0], best[1]);
}
