// expect: non-contiguous-section line 5 runtime-only
int main(void) {
  int a[4][6] = {{0}};
  volatile int width = 3;
#pragma omp target map(a[0:4][0:width])
  a[1][1] = 1;
  return a[1][1] != 1;
}
