// expect: pointee-not-mapped line 7 runtime-only
#include <stdlib.h>

int main(void) {
  struct { int *cells; } grid = {calloc(4, sizeof(int))};
#pragma omp target map(grid)
  grid.cells[1] = 1;
  return grid.cells[1] != 1;
}
