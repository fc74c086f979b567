// An array above 4 GiB, and loops of more than 2^32 iterations. It needs 9 GiB of memory.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const long size = (1L << 32) + 4099;
  unsigned char *a = malloc(size);
  long sum = 0, count = 0, last = 0, wrong = 0;
#pragma omp target data map(from : a[0 : size])
  {
#pragma omp target teams distribute parallel for
    for (long i = 0; i < size; i++) a[i] = i >> 25;
#pragma omp target teams distribute parallel for reduction(+ : sum) lastprivate(last) map(last)
    for (unsigned long i = size; i > 0; i--) sum += a[i - 1], last = i;
    a[size - 2] = 7;
#pragma omp target update to(a[size - 2 : 1])
  }
  // Each counter fits 32 bits, and their product does not.
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : count)
  for (int i = 0; i < 65537; i++)
    for (int j = 0; j < 65539; j++) count += 1 + (i == 65536);
  for (long i = 0; i < size; i += 4093) wrong += a[i] != i >> 25;
  wrong += a[size - 2] != 7 || a[size - 1] != 128 || last != 1;
  wrong += sum != (127L * 128 / 2 << 25) + 128 * 4099 || count != 65538L * 65539;
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
