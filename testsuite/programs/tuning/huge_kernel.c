// ompc-test: flags --offload-arch=cpu
// ompc-test: only-on cpu
// A kernel too long for the CPU's vectoriser gives the host's result.
#include <stdio.h>

#define FOUR(code) code code code code
#define STEPS FOUR(FOUR(FOUR(FOUR(FOUR(x = x * 33 + i; x ^= x >> 7; x += 5; x ^= x << 3;)))))

int main(void) {
  unsigned a[50], wrong = 0;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 50; i++) {
    unsigned x = 1;
    STEPS
    a[i] = x;
  }
  for (int i = 0; i < 50; i++) {
    unsigned x = 1;
    for (int step = 0; step < 1024; step++) x = x * 33 + i, x ^= x >> 7, x += 5, x ^= x << 3;
    wrong += a[i] != x;
  }
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
