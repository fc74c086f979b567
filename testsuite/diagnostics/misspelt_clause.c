int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target teams distribute parallel for \
    map(a) redution(+: s)
  for (int i = 0; i < n; i++) s += a[i];
  return s + *p + n;
}
