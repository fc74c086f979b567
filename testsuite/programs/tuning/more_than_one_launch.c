/* ompc-test: only-on opencl,cpu
   Nests with more iterations than one launch takes. They are too long for a simulator. */
#include <stdio.h>

int main(void) {
  enum { ROWS = 40000, COLUMNS = 30000 };
  static int last[ROWS];
  long seen[3] = {0}, end = (1L << 32) + 5, rows = ROWS;
#pragma omp target teams distribute parallel for collapse(2)
  for (int row = 0; row < rows; row++)
    for (int column = -7; column < COLUMNS - 7; column++)
      if (column == COLUMNS - 8) last[row] += row;
#pragma omp target teams distribute parallel for
  for (long i = end; i > 0; i -= 3)
    if (i == end || i == 3 || i == end - 3 * (1L << 30)) seen[i == end ? 0 : i == 3 ? 1 : 2]++;
  int wrong = seen[0] != 1 || seen[1] != 1 || seen[2] != 1;
  for (int row = 0; row < ROWS; row++) wrong |= last[row] != row;
  puts(wrong ? "FAIL" : "PASS");
  return wrong;
}
