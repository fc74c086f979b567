// expect: read-before-wait line 8 runtime-only
int main(void) {
  int a = 0, b = 0;
#pragma omp target map(from: a) nowait depend(out: a)
  a = 1;
#pragma omp target map(to: a) map(from: b) nowait depend(in: a) depend(out: b)
  b = a + 1;
  int early = a;
#pragma omp taskwait
  return early + b != 3;
}
