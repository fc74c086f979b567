/* Direct and mutual recursion in a serial target and per thread; tasks, dependences and taskloop in a target parallel. */
/* ompc-test: refused-on opencl: SPIR-V does not offer recursion */
#include <math.h>
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { N = 40 };
#pragma omp declare target
static double refine(double a, double b, int depth);
static double panel(double a, double b, int depth)
{
  return depth ? refine(a, b, depth - 1) : (b - a) * (a * a * a + 0.5 * (a + b) * (a + b) * (a + b) + b * b * b) / 6;
}
static double refine(double a, double b, int depth) { return panel(a, (a + b) / 2, depth) + panel((a + b) / 2, b, depth); }
static void sort(int *v, int n)
{
  int t[N], h = n / 2;
  if (n < 2) return;
  sort(v, h), sort(v + h, n - h);
  for (int k = 0, i = 0, j = h; k < n; k++) t[k] = j == n || (i < h && v[i] < v[j]) ? v[i++] : v[j++];
  while (n--) v[n] = t[n];
}
static int paths(int n)
{
  int a, b;
  if (n < 2) return 1;
#pragma omp task shared(a)
  a = paths(n - 1);
#pragma omp task shared(b)
  b = paths(n - 2);
#pragma omp taskwait
  return a + b;
}
#pragma omp end declare target

int main(void)
{
  int v[N], square[N], count = 0, chain = 1;
  double area[N];
  for (int i = 0; i < N; i++) v[i] = (i * 17 + 5) % N;
#pragma omp target map(v)
  sort(v, N);
#pragma omp target teams distribute parallel for map(from: area)
  for (int i = 0; i < N; i++) area[i] = panel(0, i, i % 4);
#pragma omp target parallel num_threads(4) map(count, chain) map(from: square)
#pragma omp single
  {
    count = paths(6);
    for (int k = 1; k <= 4; k++) {
#pragma omp task depend(inout: chain)
      { chain = 10 * chain + k; k = 99; } /* k is firstprivate */
    }
#pragma omp taskloop grainsize(7)
    for (int i = 0; i < N; i++) square[i] = i * i;
  }
  for (int i = 0; i < N; i++) CHECK(v[i] == i && square[i] == i * i && fabs(area[i] - 0.25 * i * i * i * i) < 1e-7);
  CHECK(count == 13 && chain == 11234);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
