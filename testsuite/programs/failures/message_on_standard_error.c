/* ompc-test: refused-on any: cell 3 of grid is -1.50, beyond 5000000000 */
#include <stdio.h>
#include <stdlib.h>

static void check(const char *name, short cell, float value)
{
  if (value >= 0) return;
  fprintf(stderr, "cell %d of %s is %.2f, beyond %ld\n", cell, name, value, 5000000000L);
  fflush(stderr);
  exit(3);
}

int main(void)
{
  if (!freopen("/dev/null", "w", stdout)) return 0;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 8; i++) check("grid", i, i == 3 ? -1.5f : i);
}
