// ompc-test: flags -fopenacc
/* Async queues joined by wait, asynchronous updates of slices, host_data with deviceptr, and manual deep copy. */
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { Q = 3, LEN = 50, N = Q * LEN };
typedef struct { int n; double *v; } field;
static void library_scale(double *p, int n, double f)
{
#pragma acc parallel loop deviceptr(p)
  for (int i = 0; i < n; i++) p[i] *= f;
}

int main(void)
{
  double *x = malloc(N * sizeof *x), *y = malloc(N * sizeof *y);
#pragma acc enter data create(x[0:N], y[0:N])
  for (int q = 0; q < Q; q++) {
    int lo = q * LEN;
    for (int i = lo; i < lo + LEN; i++) x[i] = i;
#pragma acc update device(x[lo:LEN]) async(q)
#pragma acc parallel loop present(x[lo:LEN]) async(q)
    for (int i = lo; i < lo + LEN; i++) x[i] += 1000 * q;
  }
#pragma acc wait(0, 1) async(7)
#pragma acc parallel loop present(x[0:N], y[0:N]) wait(2) async(7)
  for (int i = 0; i < N; i++) y[i] = x[N - 1 - i];
#pragma acc update self(y[10:N - 10]) async(7)
#pragma acc wait(7)
  for (int i = 10; i < N; i++) CHECK(y[i] == N - 1 - i + 1000 * ((N - 1 - i) / LEN));
#pragma acc wait
#pragma acc host_data use_device(x)
  library_scale(x, N, 0.5);

  field f = { N, x };
#pragma acc enter data copyin(f)
#pragma acc enter data copyin(f.v[0:N]) /* already present: only attaches */
#pragma acc parallel loop present(f)
  for (int i = 0; i < f.n; i++) f.v[i] += 1;
#pragma acc exit data delete(f.v[0:N])
#pragma acc exit data copyout(f)
#pragma acc exit data copyout(x[0:N]) delete(y[0:N])
  CHECK(f.v == x);
  for (int i = 0; i < N; i++) CHECK(x[i] == 0.5 * i + 500 * (i / LEN) + 1);
  free(x), free(y);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
