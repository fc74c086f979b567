int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    a[i] = (i + ;
  }
  return s + *p + n;
}
