// expect: pointee-not-mapped line 7 or 8 or 9
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  int n = 12, total = 0, **rows = malloc(n * sizeof *rows);
  for (int i = 0; i < n; i++) rows[i] = calloc(n, sizeof **rows);
#pragma omp target enter data map(to: rows[0:n])
#pragma omp target map(tofrom: total)
  for (int i = 0; i < n; i++) total += rows[i][i] + 1;
#pragma omp target exit data map(release: rows[0:n])
  puts(total == n ? "PASS" : "FAIL");
}
