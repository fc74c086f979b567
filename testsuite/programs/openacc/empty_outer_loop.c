/* The bounds of a collapsed inner loop are not evaluated where a loop around it is empty.
   ompc-test: flags -fopenacc */
#include <stdio.h>

struct grid { int width; };

static int cells(int blocks, int total, struct grid *grid)
{
  int count = 0;
#pragma acc parallel loop reduction(+: count)
  for (int k = 0; k < 2; k++)
    for (int i = 0; i < blocks; i++)
      for (int j = 0; j < total / blocks; j++) count++;
#pragma acc parallel loop reduction(+: count) copyin(grid[0 : blocks > 0])
  for (int i = 0; i < blocks; i++)
#pragma acc loop reduction(+: count)
    for (int j = 0; j < grid->width; j++) count += 100;
#pragma acc parallel loop reduction(+: count)
  for (int i = 0; i < blocks; i++)
#pragma acc loop reduction(+: count)
    for (int j = 0; j < total / blocks; j++) count += 10000;
  return count;
}

int main(int argc, char **argv)
{
  struct grid grid = { 5 };
  int bad = cells(argc - 1, 12, NULL) != 0 || cells(argc + 2, 12, &grid) != 121524;
  puts(bad ? "FAIL" : "PASS");
  return bad;
}
