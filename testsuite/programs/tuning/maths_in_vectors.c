/* On the CPU, exp, log, sin and cos give the same bits in a vectorised loop, under a condition and one at a time, and
   are within 1 ulp. An argument sets how many to try, and prints the errors.
   ompc-test: only-on cpu
   ompc-test: flags -O2 */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int n, wrong, is_verbose;
static double *arguments;

static double uniform(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 11) * 0x1p-53;
}

static void choose_arguments(void) {
  static const double special[] = {0, 1, INFINITY, NAN, DBL_MIN, DBL_MAX, DBL_TRUE_MIN, 1e-310, FLT_MIN, FLT_MAX,
                                   FLT_TRUE_MIN, 88.7, 88.8, 103.9, 707.9, 708, 709.78, 709.79, 745.1, 745.2, 0x1p20, 1e22};
  for (int i = 0; i < n; i++) {
    int part = 8L * i / n;
    double x = part == 0   ? exp2(2100 * uniform() - 1075)
               : part == 1 ? exp2(50 * uniform() - 29)
               : part == 2 ? (i - n / 4) * M_PI_2
               : part == 3 ? floor(0x1p19 * uniform()) * M_PI_2
               : part == 4 ? 750 * uniform()
               : part == 5 ? 1 + (uniform() - 0.5) * exp2(-50 * uniform())
                           : (part == 6 ? 2 : 10) * uniform();
    arguments[i] = uniform() < 0.2 ? -x : x;
  }
  /* Among ordinary ones, which must not notice. */
  for (size_t i = 0; i < 2 * sizeof special / sizeof *special; i++) arguments[n - 1 - 5 * i] = i % 2 ? -special[i / 2] : special[i / 2];
}

static double ulps(double got, double rounded, long double want, int digits, int least_exponent) {
  if (isnan(want)) return isnan(got) ? 0 : INFINITY;
  if (isnan(got) || !signbit(got) != !signbit(want)) return INFINITY;
  if (isinf(rounded) || want == 0 || want == 1) return got == rounded ? 0 : INFINITY;
  return fabsl(got - want) / ldexpl(1, fmax(ilogbl(want) + 1, least_exponent) - digits);
}

#define CHECK(type, LIMITS, function, reference) { \
  type *x = malloc(4 * n * sizeof *x), *plain = x + n, *guarded = plain + n, *alone = guarded + n; \
  for (int i = 0; i < n; i++) x[i] = arguments[i]; \
  _Pragma("omp target data map(x[:4 * n])") { \
    _Pragma("omp target teams distribute parallel for") \
    for (int i = 0; i < n; i++) plain[i] = function(x[i]); \
    _Pragma("omp target teams distribute parallel for") \
    for (int i = 0; i < n; i++) if (x[i] > 0.5f) guarded[i] = function(x[i]); \
    /* With no loop, this is compiled for the oldest processors only. */ \
    for (int i = 0; i < n; i++) { _Pragma("omp target") alone[i] = function(x[i]); } \
  } \
  double worst = 0; \
  int differ = 0; \
  for (int i = 0; i < n; i++) { \
    long double want = reference(x[i]); \
    worst = fmax(worst, ulps(plain[i], (type)want, want, LIMITS##_MANT_DIG, LIMITS##_MIN_EXP)); \
    differ += memcmp(plain + i, alone + i, sizeof *x) || (x[i] > 0.5f && memcmp(guarded + i, alone + i, sizeof *x)); \
  } \
  wrong += differ || worst >= 1; \
  if (is_verbose || differ || worst >= 1) printf("%s: %.2f ulp, %d differ\n", #function, worst, differ); \
  free(x); \
}

int main(int argc, char **argv) {
  is_verbose = argc > 1, n = is_verbose ? atoi(argv[1]) : 4003;
  arguments = malloc(n * sizeof *arguments);
  choose_arguments();
  CHECK(double, DBL, exp, expl) CHECK(double, DBL, log, logl) CHECK(double, DBL, sin, sinl) CHECK(double, DBL, cos, cosl)
  CHECK(float, FLT, expf, expl) CHECK(float, FLT, logf, logl) CHECK(float, FLT, sinf, sinl) CHECK(float, FLT, cosf, cosl)
  puts(wrong ? "FAIL" : "PASS");
  return wrong;
}
