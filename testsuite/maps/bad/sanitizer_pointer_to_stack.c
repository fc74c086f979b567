// expect: unmapped-pointer line 5 runtime-only
int main(void) {
  int a[5] = {0}, *p = a;
#pragma omp target
  p[2] = 1;
  return a[2] != 1;
}
