// ompc-test: flags -fopenacc
// Gangs, workers and vectors, with private data and reductions at each level.
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { R = 7, C = 45 };

#pragma acc routine vector
static int row_sum(const int *row) {
  int sum = 0;
#pragma acc loop vector reduction(+ : sum)
  for (int c = 0; c < C; c++) sum += row[c];
  return sum;
}

int main(void) {
  int a[R][C], sums[R], scratch[C], total = 0, gangs = 0, r, c;
#pragma acc parallel loop tile(4, 8) copyout(a)
  for (r = 0; r < R; r++)
    for (c = 0; c < C; c++) a[r][c] = r + c;

#pragma acc parallel loop gang private(scratch) reduction(+ : total) vector_length(32)
  for (r = 0; r < R; r++) {
    int sum = 0;
#pragma acc loop vector
    for (c = 0; c < C; c++) scratch[c] = 2 * a[r][c];
#pragma acc loop worker reduction(+ : sum)
    for (c = 0; c < C; c++) sum += scratch[C - 1 - c];
    sums[r] = sum;
    total += sum;
  }
  for (r = 0; r < R; r++) CHECK(sums[r] == 2 * C * r + C * (C - 1));
  CHECK(total == C * R * (R - 1) + R * C * (C - 1));

#pragma acc parallel loop gang
  for (r = 0; r < R; r++) sums[r] = row_sum(a[r]);
  for (r = 0; r < R; r++) CHECK(sums[r] == C * r + C * (C - 1) / 2);

  // Each gang runs what lies outside a gang loop.
#pragma acc parallel num_gangs(5) reduction(+ : gangs)
  gangs++;
  CHECK(gangs == 5);

#pragma acc parallel loop
  for (r = 0; r < R; r++) {
#pragma acc loop seq
    for (c = 1; c < C; c++) a[r][c] += a[r][c - 1];
  }
  for (r = 0; r < R; r++) CHECK(a[r][C - 1] == sums[r]);

  // An inner loop with no directive keeps the order of its atomics.
#pragma acc parallel loop
  for (r = 0; r < R; r++)
    for (c = 0; c < C; c++) {
#pragma acc atomic capture
      a[r][c] = sums[r]++;
    }
  for (r = 0; r < R; r++)
    for (c = 0; c < C; c++) CHECK(a[r][c] == sums[r] - C + c);

#pragma acc parallel loop auto
  for (r = 1; r < R; r++) sums[r] = sums[r - 1] + 1;
  CHECK(sums[R - 1] == sums[0] + R - 1);

  int *line = malloc(C * sizeof *line);
#pragma acc serial copyout(line[:C])
  {
    line[0] = 1;
#pragma acc loop
    for (c = 1; c < C; c++) line[c] = c + 1;
  }
  // The copies start from the host's values, even if the device has others.
#pragma acc data create(line[0:C])
#pragma acc parallel loop gang firstprivate(line[0:C])
  for (r = 0; r < R; r++) sums[r] = line[r] + line[C - 1];
  for (r = 0; r < R; r++) CHECK(sums[r] == r + 1 + C);
  free(line);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
