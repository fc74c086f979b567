/* Times each kernel on the default device and on the host, in turns. Prints its name, length and two best times. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef void triad(int, double *, const double *, const double *, double);
typedef double dot(int, const double *, const double *);
triad device_triad, host_triad;
dot device_dot, host_dot;

enum { DEVICE, HOST, ROUNDS = 12 };

static void keep_least(double *least, double start)
{
  double time = omp_get_wtime() - start;
  if (*least == 0 || time < *least) *least = time;
}

static int measure(int n, int repeats)
{
  double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), *c = malloc(n * sizeof *c);
  if (!a || !b || !c) return 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = 0, b[i] = i % 7, c[i] = i % 5;

  /* Small integers keep every sum exact, in any order. */
  double expected = 0, triad_time[2] = { 0 }, dot_time[2] = { 0 };
  for (int i = 0; i < n; i++) expected += (b[i] + 3 * c[i]) * b[i];
  int correct = 1;
#pragma omp target data map(to: a[:n], b[:n], c[:n])
  for (int turn = 0; turn < 2 * ROUNDS; turn++) {
    int side = turn % 2;
    /* Lets the other side's threads stop spinning. */
    usleep(30000);
    for (int k = 0; k < repeats; k++) {
      double start = omp_get_wtime();
      (side == DEVICE ? device_triad : host_triad)(n, a, b, c, 3);
      keep_least(&triad_time[side], start);
      start = omp_get_wtime();
      correct &= (side == DEVICE ? device_dot : host_dot)(n, a, b) == expected;
      keep_least(&dot_time[side], start);
    }
  }
  printf("triad %d %g %g\ndot %d %g %g\n", n, triad_time[DEVICE], triad_time[HOST], n, dot_time[DEVICE], dot_time[HOST]);
  free(a), free(b), free(c);
  return correct;
}

int main(void)
{
  if (measure(1 << 25, 4) && measure(1 << 18, 400)) return 0;
  fputs("a kernel gave a wrong result, or memory ran out\n", stderr);
  return 1;
}
