int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp taget map(a)
  a[0] = 1;
  return s + *p + n;
}
