/* The library's functions that give two results, against the host's. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 41 };
typedef struct { double rest, scaled; int low; div_t small; ldiv_t large; double complex projected; } results;

static results of(int k)
{
  results r = { .small = div(k, -3), .large = ldiv(k * 10000000000L, 7), .scaled = scalbln(1.5, k * (1L << 31) / (k % 2 ? 1L << 31 : 1)) };
  r.rest = remquo(k * 1.75, k % 3 ? 0.5 : -1.25, &r.low);
  r.low %= 8;
  r.projected = cproj(CMPLX(1, k % 2 ? k * HUGE_VAL : k));
  return r;
}

int main(void)
{
  results got[N];
#pragma omp target teams distribute parallel for map(from: got)
  for (int i = 0; i < N; i++) got[i] = of(i - N / 2);
  for (int i = 0; i < N; i++) {
    results a = got[i], b = of(i - N / 2);
    if (a.rest != b.rest || a.low != b.low || a.scaled != b.scaled || a.small.quot != b.small.quot ||
        a.small.rem != b.small.rem || a.large.quot != b.large.quot || a.large.rem != b.large.rem || a.projected != b.projected)
      return printf("FAIL at %d\n", i), 1;
  }
  puts("PASS");
}
