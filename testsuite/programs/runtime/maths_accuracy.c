/* Measures the device's maths functions in ulp, against glibc's long double ones, and prints a table.
   ompc-test: flags --device-libm=portable */
#define _GNU_SOURCE
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Arguments have magnitudes from 2^low to 2^high. The first limit is for ompc's library, and the second for
   the device's own: OpenCL's bound, which glibc also keeps. */
#define FUNCTIONS(ONE, TWO) \
  ONE(sqrt, -100, 100, 0, 0.5, 3) ONE(cbrt, -100, 100, 1, 1, 4) ONE(sin, -20, 60, 1, 1, 4) ONE(cos, -20, 60, 1, 1, 4) \
  ONE(tan, -20, 60, 1, 1, 5) ONE(asin, -20, 0, 1, 1, 4) ONE(acos, -20, 0, 1, 1, 4) ONE(atan, -20, 30, 1, 1, 5) \
  ONE(sinh, -20, 6, 1, 2.5, 4) ONE(cosh, -20, 6, 1, 2, 4) ONE(tanh, -20, 6, 1, 2.5, 5) ONE(asinh, -20, 60, 1, 2, 4) \
  ONE(acosh, 0, 30, 0, 2.5, 4) ONE(atanh, -20, 0, 1, 2, 5) ONE(exp, -20, 6, 1, 1, 3) ONE(exp2, -20, 6, 1, 1, 3) \
  ONE(exp10, -20, 5, 1, 4, 3) ONE(expm1, -20, 6, 1, 1, 3) ONE(log, -10, 10, 0, 1, 3) ONE(log2, -10, 10, 0, 1, 3) \
  ONE(log10, -10, 10, 0, 1, 3) ONE(log1p, -20, 20, 0, 1, 2) ONE(erf, -20, 3, 1, 1.5, 16) ONE(erfc, -20, 3, 1, 4, 16) \
  ONE(tgamma, -10, 5, 0, 8, 16) ONE(lgamma, -10, 20, 0, 4, 16) TWO(atan2, -20, 20, 1, 2, 6) TWO(pow, -4, 4, 0, 1, 16) \
  TWO(hypot, -50, 50, 1, 1.5, 4) TWO(fmod, -20, 40, 1, 0, 0) TWO(remainder, -20, 40, 1, 0, 0)

#define NUMBER(name, ...) is_##name,
enum { FUNCTIONS(NUMBER, NUMBER) COUNT };

#define ROW(name, low, high, is_signed, ours, others) {#name, low, high, is_signed, ours, others},
static const struct { const char *name; int low, high, is_signed; double ours, others; } rows[] = {FUNCTIONS(ROW, ROW)};

#define CASE_ONE(name, ...) case is_##name: return SUFFIX(name)(x);
#define CASE_TWO(name, ...) case is_##name: return SUFFIX(name)(x, y);
#define DEFINE(type, function) \
  static type function(int which, type x, type y) { switch (which) { FUNCTIONS(CASE_ONE, CASE_TWO) } return 0; }
#define SUFFIX(name) name
DEFINE(double, in_double)
#undef SUFFIX
#define SUFFIX(name) name##f
DEFINE(float, in_float)
#undef SUFFIX
#define SUFFIX(name) name##l
DEFINE(long double, reference)

static double uniform(void)
{
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 11) * 0x1p-53;
}

static double argument(int which)
{
  double magnitude = exp2(rows[which].low + uniform() * (rows[which].high - rows[which].low));
  return rows[which].is_signed && uniform() < 0.5 ? -magnitude : magnitude;
}

static double error(long double got, long double want, int digits)
{
  if (got == want) return 0;
  double ulps = fabsl(got - want) / ldexpl(1, ilogbl(want) - digits + 1);
  return isnan(ulps) ? INFINITY : ulps;
}

int main(int argc, char **argv)
{
  const char *devices = getenv("OMPC_DEVICES");
  int is_ours = devices && (!strncmp(devices, "cuda", 4) || !strncmp(devices, "hip", 3));
  int n = argc > 1 ? atoi(argv[1]) : 2000, bad = 0;
  double *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y), *wide = malloc(n * sizeof *wide);
  float *narrow = malloc(n * sizeof *narrow);
  printf("%-10s %7s %7s\n", "function", "double", "float");
  for (int which = 0; which < COUNT; which++) {
    for (int i = 0; i < n; i++) x[i] = argument(which), y[i] = argument(which);
#pragma omp target teams distribute parallel for map(to: x[:n], y[:n]) map(from: wide[:n], narrow[:n])
    for (int i = 0; i < n; i++) {
      wide[i] = in_double(which, x[i], y[i]);
      narrow[i] = in_float(which, x[i], y[i]);
    }
    double worst_wide = 0, worst_narrow = 0;
    for (int i = 0; i < n; i++) {
      worst_wide = fmax(worst_wide, error(wide[i], reference(which, x[i], y[i]), DBL_MANT_DIG));
      worst_narrow = fmax(worst_narrow, error(narrow[i], reference(which, (float)x[i], (float)y[i]), FLT_MANT_DIG));
    }
    printf("%-10s %7.2f %7.2f\n", rows[which].name, worst_wide, worst_narrow);
    bad += fmax(worst_wide, worst_narrow) > (is_ours ? rows[which].ours : rows[which].others);
  }
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
