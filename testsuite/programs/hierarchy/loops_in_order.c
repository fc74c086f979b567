/* Scans, ordered regions, dependences between iterations and conditional last values. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { N = 150 };

int main(void)
{
  int in[N], inclusive[N], exclusive[N], peak[N], order[N], wave[12][12] = { { 0 } };
  int total = 7, before = 0, most = 0, next = 0, last = -1;
  for (int i = 0; i < N; i++) in[i] = i * 37 % 101;
#pragma omp target parallel map(total, before, most, next, last)
  {
#pragma omp for reduction(inscan, +: total) reduction(inscan, max: most)
    for (int i = 0; i < N; i++) {
      total += in[i], most = in[i];
#pragma omp scan inclusive(total, most)
      inclusive[i] = total, peak[i] = most;
    }
#pragma omp for simd reduction(inscan, +: before)
    for (int i = 0; i < N; i++) {
      exclusive[i] = before;
#pragma omp scan exclusive(before)
      before += in[i];
    }
#pragma omp for ordered schedule(static, 7)
    for (int i = N - 1; i >= 0; i--) {
#pragma omp ordered
      order[next++] = i;
    }
#pragma omp for ordered(2)
    for (int i = 1; i < 12; i++)
      for (int j = 1; j < 12; j++) {
#pragma omp ordered depend(sink: i - 1, j) depend(sink: i, j - 1)
        wave[i][j] = wave[i - 1][j] + wave[i][j - 1] + 1;
#pragma omp ordered depend(source)
      }
#pragma omp for lastprivate(conditional: last)
    for (int i = 0; i < N; i++)
      if (i % 60 == 1) last = i;
  }
  int sum = 0, top = 0;
  for (int i = 0; i < N; i++) {
    CHECK(exclusive[i] == sum);
    sum += in[i], top = in[i] > top ? in[i] : top;
    CHECK(inclusive[i] == sum + 7 && peak[i] == top && order[i] == N - 1 - i);
  }
  CHECK(total == sum + 7 && before == sum && last == 121 && wave[11][11] == 705431);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
