/* A `loop` within `teams` reduces into a variable that all teams share. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { N = 4000 };
#pragma omp declare reduction(larger: int: omp_out = omp_in > omp_out ? omp_in : omp_out) initializer(omp_priv = 0)

int main(void)
{
  long sum = 5, bins[3] = { 0 }, own = 0;
  int most = 0;
  for (int round = 0; round < 4; round++) {
#pragma omp target teams num_teams(8) map(sum, bins, most) reduction(+: own)
#pragma omp loop reduction(+: sum, bins[0:3], own) reduction(larger: most)
    for (int i = 0; i < N; i++) sum += i, bins[i % 2]++, own++, most = i > most ? i : most;
#pragma omp target teams num_teams(8) map(sum)
    {
      int factor = round;
#pragma omp loop reduction(+: sum)
      for (int i = 0; i < N; i++) sum += factor;
    }
  }
  CHECK(sum == 5 + 2L * N * (N - 1) + 6 * N && own == 4 * N && most == N - 1);
  CHECK(bins[0] == 2 * N && bins[1] == 2 * N && bins[2] == 0);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
