/* The `iterator` modifier: rows of a ragged array, several ranges, steps, empty ranges, and within a mapper. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(holds) if (!(holds)) return printf("FAIL at line %d\n", __LINE__), 1

enum { N = 6 };
typedef struct { int n, **rows; } ragged;
#pragma omp declare mapper(ragged r) map(r, r.rows[0:r.n]) map(iterator(i = 0:r.n), tofrom: r.rows[i][0:i + 1])

int main(void)
{
  int n = N, device = omp_get_default_device(), **rows = malloc(N * sizeof *rows);
  for (int i = 0; i < N; i++) rows[i] = calloc(i + 1, sizeof **rows);

#pragma omp target teams distribute map(to: rows[0:n]) map(iterator(i = 0:n), tofrom: rows[i][0:i + 1])
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) rows[i][j] = 10 * i + j;
  CHECK(rows[0][0] == 0 && rows[3][2] == 32 && rows[5][5] == 55);

  ragged r = { N, rows };
#pragma omp target
  for (int i = 0; i < r.n; i++) r.rows[i][i]++;
  CHECK(rows[0][0] == 1 && rows[5][5] == 56 && r.rows == rows);

#pragma omp target data map(iterator(unsigned long i = n - 1:0:-2), to: rows[i][0:1]) map(iterator(i = n:n), to: rows[i][0:1])
  for (int i = 0; i < N; i++) if (omp_target_is_present(rows[i], device) != i % 2) abort();
  CHECK(!omp_target_is_present(rows[1], device));

  int grid[4][N] = { { 0 } }, i = 1;
#pragma omp target enter data map(to: grid)
#pragma omp target teams distribute parallel for
  for (int k = 0; k < 4 * N; k++) grid[k / N][k % N] = 1;
#pragma omp target update from(grid[0][i]) from(iterator(i = 1:4:2, j = 2:n:3): grid[i][j]) from(grid[2][i])
#pragma omp target update from(iterator(i = 0:4): grid[i][0]) if(n < 0)
#pragma omp target exit data map(release: grid)
  for (int row = 0; row < 4; row++)
    for (int j = 0; j < N; j++) CHECK(grid[row][j] == (row % 2 ? j % 3 == 2 : j == 1));
  puts("PASS");
}
