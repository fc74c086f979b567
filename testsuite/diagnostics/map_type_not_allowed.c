int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target enter data map(from: a)
  return s + *p + n;
}
