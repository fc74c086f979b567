// expect: stale-host-copy line 13
#include <stdio.h>
int main(void) {
  enum { N = 40 };
  double a[N] = {0}, seen = 0;
#pragma omp target data map(to: a)
  for (int step = 0; step < 100; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) a[i] += 1;
    if (step % 2 == 0) {
#pragma omp target update from(a)
    }
    seen += a[3];
  }
  puts(seen == 2500 ? "PASS" : "FAIL");
}
