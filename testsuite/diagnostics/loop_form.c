int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n; i *= 2) a[i] = 0;
  return s + *p + n;
}
