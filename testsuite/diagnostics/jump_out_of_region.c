int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    if (a[i] < 0) break;
  return s + *p + n;
}
