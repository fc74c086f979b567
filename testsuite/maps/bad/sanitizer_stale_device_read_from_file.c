// expect: stale-device-copy line 12 runtime-only
#include <stdio.h>

int main(void) {
  int a[4] = {0}, fresh[4] = {1, 2, 3, 4}, sum = 0;
  FILE *file = tmpfile();
  fwrite(fresh, sizeof fresh, 1, file);
  rewind(file);
#pragma omp target data map(to: a)
  for (int round = 0; round < 2; round++) {
#pragma omp target map(tofrom: sum)
    for (int i = 0; i < 4; i++) sum += a[i];
    if (round == 0) sum += fread(a, sizeof *a, 4, file) != 4;
  }
  return sum != 10;
}
