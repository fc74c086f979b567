// Correct: each result is read after a wait of some kind.
#include <stdio.h>

int main(void) {
  int a = 0, b = 0, c = 0, d = 0, e = 0, wrong = 0;
#pragma omp target map(from: a) nowait depend(out: a)
  a = 1;
#pragma omp target map(to: a) map(from: b) nowait depend(in: a) depend(out: b)
  b = a + 1;
#pragma omp taskwait depend(in: b)
  wrong += b != 2;
#pragma omp parallel num_threads(2) reduction(+: wrong)
  {
#pragma omp single
#pragma omp task
#pragma omp target map(from: c) nowait
    c = 3;
    wrong += c != 3;
#pragma omp master
#pragma omp target map(from: d) nowait
    d = 4;
  }
#pragma omp target map(from: e) nowait
  e = 5;
#pragma omp taskwait
  wrong += d + e != 9;
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
