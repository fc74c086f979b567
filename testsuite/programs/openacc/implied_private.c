// ompc-test: flags -fopenacc
/* Threads do not share a loop's temporaries, whatever its form, and a recurrence within it stays in order. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { N = 70, M = 40 };

int main(void)
{
  int a[N], b[N], c[N][M], w[M], t, j, total = 0;
  for (int i = 0; i < N; i++) a[i] = i;
#pragma acc parallel loop private(t)
  for (int i = 0; i < N; i++)
    for (int m = 0; m < M; m++) {
      if (m == 0) t = i;
      c[i][m] = ++t;
    }
  for (int i = 0; i < N; i++) CHECK(c[i][M - 1] == i + M);
#pragma acc parallel loop private(w)
  for (int i = 0; i < N; i++)
    for (int m = 0; m < M; m++) {
      w[m] = m ? w[m - 1] + 2 : i;
      c[i][m] = w[m];
    }
  for (int i = 0; i < N; i++) CHECK(c[i][M - 1] == i + 2 * (M - 1));

#pragma acc parallel
  {
#pragma acc loop
    for (int i = 0; N > i; i = i + 1) {
      t = a[i];
      b[i] = 0;
      for (j = 0; j < i; j++) b[i] += t;
    }
#pragma acc loop
    for (int i = 0; i < N; i++) {
      t = a[i];
      switch (i % 2) {
      case 0: c[i][0] = 0; break;
      default: c[i][0] = 1;
      }
      for (j = 1; j < M; j++) c[i][j] = c[i][j - 1] + t;
    }
  }
  for (int i = 0; i < N; i++) CHECK(b[i] == i * i && c[i][M - 1] == i % 2 + (M - 1) * i);

#pragma acc kernels loop independent
  for (int i = 0; i < N; i++) {
    if (i % 2) t = a[i];
    b[i] = 0;
    for (j = 0; j < M; j++) b[i] += i % 2 ? t : 1;
  }
  for (int i = 0; i < N; i++) CHECK(b[i] == M * (i % 2 ? i : 1));

#pragma acc parallel loop copy(total)
  for (int i = 0; i < N; i++) total += a[i];
  CHECK(total == N * (N - 1) / 2);
  if (!bad) puts("PASS");
  return bad;
}
