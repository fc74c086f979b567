// expect: stale-host-copy line 10 runtime-only
#include <string.h>

int main(void) {
  int a[4] = {0}, b[4];
#pragma omp target data map(a)
  {
#pragma omp target
    a[3] = 1;
    memcpy(b, a, sizeof a);
  }
  return b[3] != 1;
}
