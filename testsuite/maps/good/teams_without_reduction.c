// Correct: both levels reduce.
#include <stdio.h>
int main(void) {
  int total = 0;
#pragma omp target teams distribute map(tofrom: total) reduction(+: total)
  for (int i = 0; i < 100; i++)
#pragma omp parallel for reduction(+: total)
    for (int j = 0; j < 100; j++) total += 1;
  puts(total == 10000 ? "PASS" : "FAIL");
}
