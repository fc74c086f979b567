// What the last device costs its caller. Prints the seconds for an empty region with a small map, and for each
// byte that a large map moves.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRIALS = 9, REGIONS = 2000, BYTES = 32 << 20 };

static double seconds_per_region(char *data, int bytes, int times) {
  int device = omp_get_num_devices() - 1;
  double best = INFINITY;
  for (int trial = 0; trial < TRIALS; trial++) {
    double start = omp_get_wtime();
    data[0] = 0;
    for (int i = 0; i < times; i++) {
#pragma omp target device(device) map(data[0 : bytes])
      data[0]++;
    }
    best = fmin(best, (omp_get_wtime() - start) / times);
    if (data[0] != (char)times) exit(1);
  }
  return best;
}

int main(void) {
  char *data = calloc(BYTES, 1);
  printf("%g %g\n", seconds_per_region(data, 8, REGIONS), seconds_per_region(data, BYTES, 2) / (2. * BYTES));
}
