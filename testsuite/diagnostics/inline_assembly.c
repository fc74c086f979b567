int main(void) {
  int n = 8;
  double a[8], s = 0, *p = a;
#pragma omp target
  __asm__("nop");
  return s + *p + n;
}
