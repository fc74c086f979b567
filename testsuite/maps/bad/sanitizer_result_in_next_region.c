// expect: result-not-copied-back line 7 runtime-only
int main(void) {
  int a[9] = {0}, sum = 0;
#pragma omp target map(to: a)
  for (int i = 0; i < 9; i++) a[i] = i;
#pragma omp target map(to: a) map(tofrom: sum)
  for (int i = 0; i < 9; i++) sum += a[i];
  return sum != 36;
}
