/* Every iteration of a nest runs once, however the launch is shaped. */
#include <stdio.h>
#include <string.h>

static int hits[7][11][13], wrong;

static void expect(const char *what, int a, int b, int c) {
  for (int i = 0; i < 7; i++)
    for (int j = 0; j < 11; j++)
      for (int k = 0; k < 13; k++)
        if (hits[i][j][k] != (i < a && j < b && k < c) && !wrong++) printf("FAIL: %s, %d %d %d\n", what, a, b, c);
  memset(hits, 0, sizeof hits);
}

#define NEST                          \
  for (int i = -3; i < a - 3; i++)    \
    for (long j = 2 * b; j > 0; j -= 2) \
      for (unsigned k = 5; k < 5u + c; k++)
#define HIT hits[i + 3][j / 2 - 1][k - 5]++

static void run(int a, int b, int c) {
  int sum = 0, bounds[1] = {c};
#pragma omp target teams distribute parallel for collapse(3)
  NEST HIT;
  expect("a thread each", a, b, c);
#pragma omp target teams distribute collapse(3)
  NEST HIT;
  expect("threads as teams", a, b, c);
#pragma omp target teams distribute parallel for collapse(3) num_teams(2) thread_limit(9) reduction(+: sum)
  NEST HIT, sum++;
  expect("strided", a, b, sum == a * b * c ? c : -1);
#pragma omp target teams distribute collapse(2)
  for (int i = 0; i < a; i++)
    for (int j = 0; j < b; j++) {
#pragma omp parallel for
      for (int k = 0; k < bounds[0]; k++) hits[i][j][k]++;
    }
  expect("a team each", a, b, c);
#pragma omp target teams distribute
  for (int i = 0; i < a; i++) {
#pragma omp parallel for collapse(2)
    for (int j = 0; j < 11; j++)
      for (int k = 0; k < 13; k++) hits[i][j][k] += j < b && k < c;
  }
  expect("teams of a fixed size", a, b, c);
}

/* So many rows of unknown length get a warp each. */
static void ragged_rows(void) {
  enum { ROWS = 300 };
  int length[ROWS];
  double sums[ROWS];
  for (int row = 0; row < ROWS; row++) length[row] = row % 97;
#pragma omp target teams distribute map(from: sums)
  for (int row = 0; row < ROWS; row++) {
    double sum = 1;
#pragma omp parallel for reduction(+: sum)
    for (int k = 0; k < length[row]; k++) sum += k;
    sums[row] = sum;
  }
  for (int row = 0; row < ROWS; row++)
    if (sums[row] != 1 + length[row] * (length[row] - 1) / 2 && !wrong++) printf("FAIL: row %d\n", row);
}

int main(void) {
  run(7, 11, 13), run(1, 1, 13), run(7, 1, 1), run(3, 8, 2), run(0, 4, 4), run(4, 4, 0);
  ragged_rows();
  if (!wrong) puts("PASS");
  return wrong;
}
