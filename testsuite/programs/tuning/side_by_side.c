/* The CPU runs iterations side by side around their inner loops, but only where nothing can tell. */
#include <omp.h>
#include <stdio.h>

enum { N = 203, LEVELS = 20, MOST_THREADS = 4 };
static int in[LEVELS][N], out[N], wrong;

static int weighted(int i, int levels) {
  int sum = 0;
  for (int k = 0; k < levels; k++) sum += (k + 1) * in[k][i];
  return sum;
}

static void expect(const char *what, int holds) {
  if (!holds && !wrong++) printf("FAIL: %s\n", what);
}

static void expect_weighted(const char *what, int levels) {
  for (int i = 0; i < N; i++) expect(what, out[i] == weighted(i, levels)), out[i] = -1;
}

static void run(int levels) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) {
    int tails[LEVELS + 1], sum = 0;
    tails[levels] = 0;
    for (int k = levels - 1; k >= 0; k--) tails[k] = tails[k + 1] + in[k][i];
    for (int k = 0; k < levels; k++) {
      if (tails[k] == 0) continue;
      sum += tails[k];
    }
    out[i] = sum;
  }
  expect_weighted("a private array", levels);

  long total = 0, wanted = 0;
#pragma omp target teams distribute parallel for reduction(+: total)
  for (int i = 0; i < N; i++) {
    long so_far = total;
    for (int k = 0; k < levels; k++) so_far += (k + 1) * in[k][i];
    total = so_far;
  }
#pragma omp target teams distribute parallel for reduction(+: total)
  for (int i = 0; i < N; i++)
    for (int k = 0; k < levels; k++)
      for (int times = 0; times <= k; times++) total += in[k][i];
  for (int i = 0; i < N; i++) wanted += weighted(i, levels);
  expect("reductions", total == 2 * wanted);

  int most = 0;
#pragma omp target teams distribute parallel for reduction(max: most)
  for (int i = 0; i < N; i++) {
    int is_larger = 0, sum = 0;
    if (N - i > most) is_larger = 1;
    for (int k = 0; k < levels; k++) sum += (k + 1) * in[k][i];
    out[i] = sum;
    if (is_larger) most = N - i;
  }
  expect("a choice made from a reduction variable", most == N);

  total = 0;
#pragma omp target teams distribute parallel for reduction(+: total)
  for (int i = 0; i < N; i++) {
    long so_far[LEVELS + 1];
    so_far[0] = total;
    for (int k = 0; k < levels; k++) so_far[k + 1] = so_far[k] + (k + 1) * in[k][i];
    total = so_far[levels];
  }
  expect("a reduction through an array", total == wanted);

  int scratch[MOST_THREADS];
#pragma omp target parallel for num_threads(MOST_THREADS)
  for (int i = 0; i < N; i++) {
    int *own = scratch + omp_get_thread_num(), sum = 0;
    *own = i;
    for (int k = 0; k < levels; k++) sum += (k + 1) * in[k][i];
    out[i] = sum + *own - i;
  }
  expect_weighted("scratch by thread number", levels);

  int own[1] = {0};
#pragma omp target teams distribute parallel for firstprivate(own)
  for (int i = 0; i < N; i++) {
    for (int k = 0; k < levels; k++) own[0] += (k + 1) * in[k][i];
    out[i] = own[0], own[0] = 0;
  }
  expect_weighted("a firstprivate array", levels);

  out[0] = 0;
#pragma omp target parallel for num_threads(1)
  for (int i = 1; i < N; i++) {
    int sum = out[i - 1];
    for (int k = 0; k < levels; k++) sum += (k + 1) * in[k][i];
    out[i] = sum;
  }
  expect("one thread, in order", out[N - 1] == wanted - weighted(0, levels));
}

int main(void) {
  for (int k = 0; k < LEVELS; k++)
    for (int i = 0; i < N; i++) in[k][i] = (i * 7 + k * 3) % 5 - 2;
  run(LEVELS), run(1), run(0);
  if (!wrong) puts("PASS");
  return wrong;
}
