// The smallest useful offload program: one loop, its maps, and a reduction to check it.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 100000;
  float a = 2, *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
  for (int i = 0; i < n; i++) x[i] = i, y[i] = 1;

  double sum = 0;
#pragma omp target data map(to : x[0:n]) map(tofrom : y[0:n])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) y[i] += a * x[i];

#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += y[i];
  }

  printf("%d device(s); the sum is %.0f\n", omp_get_num_devices(), sum);
  int is_right = sum == (double)n * n && y[n - 1] == 2 * n - 1;
  puts(is_right ? "PASS" : "FAIL");
  free(x);
  free(y);
  return !is_right;
}
