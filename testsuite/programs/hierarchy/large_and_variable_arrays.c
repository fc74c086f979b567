/* Arrays too large for a stack or for shared memory, and those whose lengths only the device knows. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)

#pragma omp declare target
static long triangle(int n)
{
  long sum = 0;
  for (int round = 0; round < 50; round++) {
    int values[n] __attribute__((aligned(64)));
    for (int i = 0; i < n; i++) values[i] = i + 1;
    sum += values[round % n] + (long)values % 64;
  }
  return sum;
}
#pragma omp end declare target

int main(int argc, char **argv)
{
  int n = 20 + argc, lengths[30];
  long known[30], unknown[30], team[2], total = 0;
  for (int i = 0; i < 30; i++) lengths[i] = 1 + 3 * i;
#pragma omp target teams distribute parallel for map(from: known) thread_limit(8)
  for (int i = 0; i < 30; i++) {
    long large[9000];
    for (int k = 0; k < 9000; k += 500) large[k] = k + i;
    known[i] = triangle(n) + large[500 * (i % 18)];
  }
#pragma omp target teams distribute parallel for map(from: unknown) reduction(+: total) thread_limit(8)
  for (int i = 0; i < 30; i++) total += unknown[i] = triangle(lengths[i]);
  for (int i = 0; i < 30; i++) {
    CHECK(known[i] == triangle(n) + 500 * (i % 18) + i && unknown[i] == triangle(lengths[i]));
    total -= unknown[i];
  }
  CHECK(total == 0);

#pragma omp target teams distribute map(from: team) reduction(+: total)
  for (int t = 0; t < 2; t++) {
    int wide[20000], row[lengths[t + 5]];
#pragma omp parallel for
    for (int i = 0; i < 20000; i += 100) wide[i] = i + t;
#pragma omp parallel for
    for (int i = 0; i < lengths[t + 5]; i++) row[i] = wide[100 * i];
    total += team[t] = row[15] + wide[19900];
  }
  CHECK(team[0] == 21400 && team[1] == 21402 && total == 42802);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
