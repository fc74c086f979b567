// A GPU has no atomic instructions for a thread's own stack, though a function cannot know what it is given.
#include <stdio.h>

enum { N = 70 };

__attribute__((noinline)) static int take(int *counter, double *sum) {
  int old;
#pragma omp atomic capture
  old = (*counter)++;
#pragma omp atomic
  *sum += 0.5;
  return old;
}

int main(void) {
  int results[N], counter = 0;
  double sum = 0;
#pragma omp target teams distribute parallel for map(tofrom: counter, sum)
  for (int i = 0; i < N; i++) {
    int own = i;
    double own_sum = 1;
    signed char bits = 1;
    short halves[3] = {0};
    for (int k = 0; k < 3 + i % 2; k++) {
      take(k == 1 ? &counter : &own, k == i % 3 ? &sum : &own_sum);
#pragma omp atomic
      bits ^= 2 << k;
#pragma omp atomic
      halves[(i + k) % 3] += 7;
    }
    results[i] = own + (int)(2 * own_sum) + bits + halves[i % 3];
  }
  int wrong = counter != N || sum != N / 2;
  for (int i = 0; i < N; i++) wrong += results[i] != i + (i % 2 ? 3 + 5 + 31 + 14 : 2 + 4 + 15 + 7);
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
