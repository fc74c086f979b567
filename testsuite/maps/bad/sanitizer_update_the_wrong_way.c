// expect: copy-back-overwrites-host line 7 runtime-only
int main(void) {
  int a[6] = {0};
#pragma omp target data map(to: a)
  {
    for (int i = 0; i < 6; i++) a[i] = 5;
#pragma omp target update from(a)
  }
  return a[1] != 5;
}
