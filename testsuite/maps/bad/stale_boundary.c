// expect: stale-device-copy line 5 or 6
#include <stdio.h>
#include <stdlib.h>
static void smooth(const double *in, double *out, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 1; i++) out[i] = (in[i - 1] + in[i + 1]) / 2;
}
int main(int argc, char **argv) {
  int n = 99 + argc;
  double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b);
#pragma omp target data map(tofrom: a[0:n], b[0:n])
  for (int step = 0; step < 10; step++) {
    a[0] = 8;
    smooth(a, b, n);
    double *old = a;
    a = b;
    b = old;
  }
  puts(a[1] > 0 ? "PASS" : "FAIL");
}
