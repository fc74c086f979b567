// Data comes back however the region reached it.
// ompc-test: only-on cpu,cuda-sim,hip-sim
#include <stdint.h>
#include "calls.h"

enum { N = 400 };
static int a[N], b[N], linked[N];
#pragma omp declare target link(linked)
struct holder { int *p; };

static int *same(int *p) { return p; }
static void set(int *p, int value) { *p = value; }
static void set_deep(int *p, int depth) { depth ? set_deep(p + 1, depth - 1) : set(p, 1); }
static void set_linked(void) { linked[0] = 1; }
static void aim(int **p, int *at) { *p = at; }

int main(void) {
  int *p = a, *q = a, yes = 1, sum = 0;
  struct holder holder = {a};
#pragma omp target map(p[0:N], q[0:N])
  p[0] = q[N - 1] + 1;
#pragma omp target map(a)
  q[1] = 1;
#pragma omp target map(a, b)
  (yes ? a : b)[2] = 1;
#pragma omp target map(holder, holder.p[0:N])
  holder.p[3] = 1;
#pragma omp target map(a)
  same(a)[4] = 1;
#pragma omp target map(a)
  set_deep(a + 3, 2);
#pragma omp target map(a)
  *(int *)((uintptr_t)a + 6 * sizeof(int)) = 1;
#pragma omp target map(a, b)
  {
    int *r = b;
    aim(&r, a);
    r[7] = 1;
  }
#pragma omp target map(a, b)
  {
    int *r = b;
    for (int i = 0; i < 2; i++) r[8] = i, r = a;
  }
#pragma omp target map(a)
#pragma omp atomic
  a[9]++;
#pragma omp target map(a, b)
  set(&a[10], b[0] + 1);
#pragma omp target map(linked)
  set_linked();
#pragma omp target teams distribute parallel for reduction(+ : sum) map(a)
  for (int i = 0; i < N; i++) sum += a[i];
  EXPECT(sum == 11 && linked[0] == 1);
  return verdict();
}
