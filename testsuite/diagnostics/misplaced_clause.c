int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target data map(a) collapse(2)
  a[0] = 1;
  return s + *p + n;
}
