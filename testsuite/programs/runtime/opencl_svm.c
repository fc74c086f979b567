/* Without Intel's USM, pointers inside data, strided copies and fills go through SVM.
   ompc-test: only-on opencl
   ompc-test: env OMPC_OPENCL_USM=0 */
#include <stdio.h>

static int offset;
#pragma omp declare target(offset)

int main(void)
{
  int grid[20][4] = {{0}}, bad = 0;
  struct { int (*rows)[4]; } view = {grid};
#pragma omp target data map(to: view, view.rows[0:20])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 80; i++) view.rows[i / 4][i % 4] = i + offset;
#pragma omp target update from(grid[0:20][1:2])
  }
  for (int i = 0; i < 80; i++) bad += grid[i / 4][i % 4] != (i % 4 == 1 || i % 4 == 2 ? i : 0);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
