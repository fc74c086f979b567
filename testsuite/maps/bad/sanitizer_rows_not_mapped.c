// expect: pointee-not-mapped line 8 runtime-only
#include <stdlib.h>

int main(void) {
  int *rows[3];
  for (int i = 0; i < 3; i++) rows[i] = calloc(4, sizeof(int));
#pragma omp target map(rows[0:3])
  for (int i = 0; i < 3; i++) rows[i][1] = 1;
  return rows[2][1] != 1;
}
