int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#define KERNEL _Pragma("omp target map(to: b)")
  KERNEL
  a[0] = 1;
  return s + *p + n;
}
