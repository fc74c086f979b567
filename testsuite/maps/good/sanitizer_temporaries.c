// Correct: regions reuse a scalar and a scratch array, which the host later fills in ways that no check sees.
#include <stdio.h>

int main(void) {
  int t = 0, scratch[2], a[8], wrong = 0;
  for (int round = 0; round < 2; round++) {
#pragma omp target map(alloc: scratch) map(from: a)
    for (int i = 0; i < 8; i++) {
      t = scratch[0] = scratch[1] = i + 100;
      a[i] = t + scratch[0];
    }
  }
  if (sscanf("11 12 13", "%d %d %d", &t, scratch, scratch + 1) != 3) return 2;
  wrong += t + scratch[0] + scratch[1] + a[0] != 236;
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
