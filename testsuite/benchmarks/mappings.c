// Maps so many arrays at once, runs a region on each, and unmaps them. Prints the least CPU seconds, and peak megabytes.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { LENGTH = 8, TRIALS = 9 };

int main(int argc, char **argv) {
  int count = atoi(argv[1]);
  double (*rows)[LENGTH] = calloc(count, sizeof *rows), best = 1e9;
  for (int trial = 1; trial <= TRIALS; trial++) {
    clock_t start = clock();
    for (int i = 0; i < count; i++) {
#pragma omp target enter data map(to : rows[i][0 : LENGTH])
    }
    for (int i = 0; i < count; i++) {
      double *row = rows[i];
#pragma omp target
      row[0]++;
    }
    for (int i = 0; i < count; i++) {
#pragma omp target exit data map(from : rows[i][0 : LENGTH])
      if (rows[i][0] != trial) return 1;
    }
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    best = seconds < best ? seconds : best;
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%g %g\n", best, usage.ru_maxrss / 1000.);
}
