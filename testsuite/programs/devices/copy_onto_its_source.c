/* A copy within a device may overlap its source, as with memmove. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { N = 1000 };

int main(void)
{
  int wrong = 0;
  for (int d = 0; d < omp_get_num_devices(); d++) {
    unsigned char got[N], wanted[N];
    for (int i = 0; i < N; i++) got[i] = wanted[i] = i * 7;
#pragma omp target data map(got) device(d)
    for (int to = 0; to < 3; to++) {
      void *start = omp_get_mapped_ptr(got, d);
      wrong += omp_target_memcpy(start, start, N - 20, to * to * 3, 3, d, d) != 0;
      memmove(wanted + to * to * 3, wanted + 3, N - 20);
    }
    wrong += memcmp(got, wanted, N) != 0;
  }
  puts(wrong ? "FAIL" : "PASS");
}
