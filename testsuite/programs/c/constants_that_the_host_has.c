/* A `const` variable has the host's value, and a `const` pointer leads to the mapped data. */
#include <omp.h>
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)
static double storage[4];
static double *const view = storage;

int main(void)
{
  omp_set_dynamic(1);
  const int is_dynamic = omp_get_dynamic(), width = printf("%5s\n", "");
  int seen[2];
#pragma omp target map(from: seen)
  seen[0] = is_dynamic, seen[1] = width;
  CHECK(seen[0] == 1 && seen[1] == 6);

  storage[1] = 3;
#pragma omp target map(storage)
  view[1] += 1;
  CHECK(storage[1] == 4);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
