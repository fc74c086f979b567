int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target
  {
    a[0] = 1
    a[1] = 2;
  }
  return s + *p + n;
}
