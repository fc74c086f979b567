// expect: copy-back-overwrites-host line 6 or 8
#include <stdio.h>
int main(void) {
  int a[100], total = 0;
  for (int i = 0; i < 100; i++) a[i] = 1;
#pragma omp target teams distribute parallel for map(from: a)
  for (int i = 0; i < 50; i++) a[i] = 2;
  for (int i = 0; i < 100; i++) total += a[i];
  puts(total == 150 ? "PASS" : "FAIL");
}
