// ompc-test: flags -fopenacc
/* Loops in kernels regions that must stay sequential: recurrences, aliased pointers, scatter, carried scalars. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { N = 300, R = 12 };
static void shift_add(int *dst, const int *src, int n)
{
#pragma acc kernels present(dst[0:n], src[0:n])
  for (int i = 0; i < n; i++) dst[i] = src[i] + 2;
}

int main(void)
{
  int a[N], b[N], kept[N], hist[7] = { 0 }, pascal[R][R] = { { 1 } }, count = 0;
#pragma acc kernels copyout(a, b) copy(hist, pascal) copyout(kept)
  {
    for (int i = 0; i < N; i++) a[i] = 2 * i + 1;
    for (int i = 1; i < N; i++) a[i] += a[i - 1];
    for (int i = 0; i < N; i++) b[i] = a[N - 1 - i];
    for (int i = 0; i < N - 1; i++) b[i] -= b[i + 1];
    for (int i = 0; i < N; i++) hist[i * 3 % 7] += 1;
    /* count is copied in and out, unlike a scalar in a parallel region. */
#pragma acc loop
    for (int i = 0; i < N; i++)
      if (a[i] % 3 == 0) kept[count++] = i;
    for (int r = 1; r < R; r++) {
      pascal[r][0] = 1;
#pragma acc loop independent
      for (int k = 1; k <= r; k++) pascal[r][k] = pascal[r - 1][k - 1] + pascal[r - 1][k];
    }
  }
  for (int i = 0; i < N; i++) CHECK(a[i] == (i + 1) * (i + 1) && b[i] == 2 * (N - i) - 1);
  CHECK(count == N / 3 && pascal[11][5] == 462);
  for (int k = 0; k < N / 3; k++) CHECK(kept[k] == 3 * k + 2);
  for (int k = 0; k < 7; k++) CHECK(hist[k] == (k == 4 ? 42 : 43));
#pragma acc data copy(a)
  shift_add(a + 1, a, N - 1);
  for (int i = 0; i < N; i++) CHECK(a[i] == 1 + 2 * i);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
