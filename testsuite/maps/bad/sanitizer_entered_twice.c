// expect: enter-without-exit line 5 runtime-only
int main(void) {
  static int a[3];
  for (int k = 0; k < 2; k++) {
#pragma omp target enter data map(to: a)
  }
#pragma omp target exit data map(from: a)
  return a[0];
}
