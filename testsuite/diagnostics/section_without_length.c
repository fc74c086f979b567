int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target map(p[1:])
  p[1] = 1;
  return s + *p + n;
}
