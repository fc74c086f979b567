// ompc-test: flags -fopenacc
/* Loops and conditions in `kernels` that only look as if they could be shared out, or left to the host. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { N = 100 };

static int count(const int *a, int value)
{
  int found = 0;
  for (int i = 0; i < N; i++) found += a[i] == value;
  return found;
}

int main(void)
{
  int a[N] = { 0 }, n = N, k = 0, go = 0, pick = 0;
#pragma acc kernels
  for (unsigned i = n - 1; i < n; i--) a[i] = 1;
  CHECK(count(a, 1) == N);
#pragma acc kernels
  for (int i = 0; i < n - i; i++) a[i] = 2;
  CHECK(count(a, 2) == N / 2);
#pragma acc kernels
  for (int i = 1; i < n; i += i) a[i] = 3;
  CHECK(count(a, 3) == 7);
#pragma acc kernels
  for (k = 0; k < n; k += 7) a[k] = 4;
  CHECK(k == 105);
#pragma acc kernels
  pick = a[7] + 1;
  CHECK(pick == 5);
#pragma acc kernels
  {
    go = a[0];
    if (n > 0 && go)
      for (int i = 0; i < n; i++) a[i] = 5;
  }
  CHECK(count(a, 5) == N);
  if (!bad) puts("PASS");
  return bad;
}
