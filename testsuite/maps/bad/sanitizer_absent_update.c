// expect: update-of-absent-data line 4 runtime-only
int main(void) {
  int a[3] = {0};
#pragma omp target update to(a)
  return a[0];
}
