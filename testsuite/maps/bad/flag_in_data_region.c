// expect: scalar-result-lost line 7 or 9 or 11
#include <stdio.h>
int main(void) {
  int a[64] = {[9] = -1}, found = 0;
#pragma omp target data map(to: a) map(tofrom: found)
  {
#pragma omp target
    for (int i = 0; i < 64; i++)
      if (a[i] < 0) found = 1;
  }
  puts(found ? "PASS" : "FAIL");
}
