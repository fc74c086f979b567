// A factor that fits 24 bits only once it is masked or reduced, in a 64-bit multiply-add.
#include <stdio.h>

enum { N = 64 };

int main(void) {
  unsigned long x[N], masked[N], reduced[N];
  long extended[N];
  for (int i = 0; i < N; i++) x[i] = -1ul - i * 0x01234567ul, masked[i] = reduced[i] = extended[i] = i;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) {
    masked[i] += (x[i] & 0xffffff) * 1000;
    reduced[i] += x[i] % 7 * 24;
    extended[i] += ((long)(x[i] << 41) >> 41) * 1000;
  }
  int wrong = 0;
  for (int i = 0; i < N; i++) {
    wrong += masked[i] != i + (x[i] & 0xffffff) * 1000 || reduced[i] != i + x[i] % 7 * 24;
    wrong += extended[i] != i + ((long)(x[i] << 41) >> 41) * 1000;
  }
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
