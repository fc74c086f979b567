// Correct: the flag keeps the data from being set up twice.
#include <stdio.h>

int main(void) {
  double a[100];
  int is_on_device = 0;
  for (int step = 0; step < 5; step++) {
    if (!is_on_device) {
      for (int i = 0; i < 100; i++) a[i] = 0;
#pragma omp target enter data map(to: a)
      is_on_device = 1;
    }
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 100; i++) a[i]++;
    if (step == 4) {
#pragma omp target exit data map(from: a)
      is_on_device = 0;
    }
  }
  puts(a[9] == 5 ? "PASS" : "FAIL");
  return a[9] != 5;
}
