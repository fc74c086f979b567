// expect: read-before-wait line 9 runtime-only
int main(void) {
  int a[8] = {0}, b[8];
#pragma omp target data map(to: a) map(from: b)
  {
#pragma omp target nowait
    for (int i = 0; i < 8; i++) a[i] = i;
#pragma omp target nowait
    for (int i = 0; i < 8; i++) b[i] = a[i];
#pragma omp taskwait
  }
  return b[7] != 7;
}
