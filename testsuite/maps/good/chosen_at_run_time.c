// Correct: one condition chooses the side for each step, and a recurrence fills mapped room.
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int on_device = argc == 1, n = 50;
  long *a = malloc(n * sizeof *a), *sums = malloc(n * sizeof *sums);
  for (int i = 0; i < n; i++) a[i] = 0;
  if (on_device) {
#pragma omp target enter data map(to: a[0:n])
  }
  for (int step = 0; step < 9; step++) {
    if (on_device) {
#pragma omp target teams distribute parallel for
      for (int i = 0; i < n; i++) a[i] += 1;
    } else {
      for (int i = 0; i < n; i++) a[i] += 1;
    }
  }
  if (on_device) {
#pragma omp target exit data map(from: a[0:n])
  }
#pragma omp target map(to: a[0:n]) map(from: sums[0:n])
  {
    sums[0] = a[0];
    for (int i = 1; i < n; i++) sums[i] = sums[i - 1] + a[i];
  }
  puts(sums[n - 1] == 450 ? "PASS" : "FAIL");
}
