/* User-defined reductions on structs and arrays, across teams and within one. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
typedef struct { double value; int where; } best;
#pragma omp declare target
static void start(best *copy, const best *original) { *copy = (best){ original->value, -1 }; }
#pragma omp end declare target
#pragma omp declare reduction(lowest : best : omp_out = omp_in.value < omp_out.value ? omp_in : omp_out) \
    initializer(start(&omp_priv, &omp_orig))
#pragma omp declare reduction(+ : best : omp_out.value += omp_in.value, omp_out.where += omp_in.where)
#pragma omp declare reduction(product : long, int : omp_out *= omp_in) initializer(omp_priv = 1)

int main(void)
{
  best low = { 1e9, -1 }, sum = { 1, 1 }, rows[3];
  long powers[3] = { 1, 1, 5 };
#pragma omp target teams distribute parallel for reduction(lowest: low) reduction(+: sum) reduction(product: powers) \
    thread_limit(35)
  for (int i = 0; i < 500; i++) {
    double value = (i - 321) * (i - 321);
    if (value < low.value) low = (best){ value, i };
    sum.value += i, sum.where++;
    if (i % 50 == 0) powers[i % 3] *= 2;
  }
  CHECK(low.value == 0 && low.where == 321 && sum.value == 124751 && sum.where == 501);
  CHECK(powers[0] == 16 && powers[1] == 8 && powers[2] == 40);

#pragma omp target teams distribute map(from: rows) thread_limit(20)
  for (int row = 0; row < 3; row++) {
    best own = { 50, -1 };
#pragma omp parallel for reduction(lowest: own)
    for (int i = 0; i < 90; i++)
      if (abs(i - 30 * row) < own.value) own = (best){ abs(i - 30 * row), i };
    rows[row] = own;
  }
  for (int row = 0; row < 3; row++) CHECK(rows[row].where == 30 * row);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
