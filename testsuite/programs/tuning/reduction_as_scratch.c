// An iteration may read its thread's copy of a reduction variable, so iterations cannot share it side by side.
#include <stdio.h>
int main(void) {
  enum { N = 100 };
  int a[N], sums[N], sum = 0, bad = 0;
  for (int i = 0; i < N; i++) a[i] = i;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < N; i++) {
    sum = 0;
    for (int k = 0; k < N; k++) sum += a[i] + a[k];
    sums[i] = sum;
  }
  for (int i = 0; i < N; i++) bad += sums[i] != N * i + N * (N - 1) / 2;
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
