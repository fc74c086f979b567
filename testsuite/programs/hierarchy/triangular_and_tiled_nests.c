/* Triangular and tiled nests. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)

int main(void)
{
  int hits[23][23] = { { 0 } }, i, j, teams = 0;
  long sum = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+: sum)
  for (int r = 0; r < 23; r++)
    for (int c = r; c < 23; c += 2) hits[r][c]++, sum += c;
#pragma omp target teams distribute parallel for collapse(2)
  for (i = 0; i < 23; i++)
    for (j = i + 3; j < 23; j++) hits[i][j] += 10;
#pragma omp target teams distribute parallel for collapse(2)
#pragma omp tile sizes(4, 2 + 3)
  for (int r = 0; r < 23; r++)
    for (int c = 0; c < 23; c++) hits[r][c] += 100;
#pragma omp target parallel for
#pragma omp unroll partial(4)
  for (int r = 0; r < 23; r++) hits[r][r] += 1000;
  for (int r = 0; r < 23; r++)
    for (int c = 0; c < 23; c++) {
      int first = c >= r && (c - r) % 2 == 0;
      CHECK(hits[r][c] == first + 10 * (c >= r + 3) + 100 + 1000 * (r == c));
      sum -= first * c;
    }
  CHECK(sum == 0);

  /* Tiling fixes the order of the iterations. */
  int order[6], next = 0, expected[] = { 0, 1, 10, 11, 2, 12 };
#pragma omp target map(from: order)
#pragma omp tile sizes(2, 2)
  for (int r = 0; r < 2; r++)
    for (int c = 0; c < 3; c++) order[next++] = 10 * r + c;
  for (int k = 0; k < 6; k++) CHECK(order[k] == expected[k]);

#pragma omp target teams if(teams: sum != 0) map(teams)
  if (omp_get_team_num() == 0) teams = omp_get_num_teams();
  CHECK(teams == 1);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
