// expect: map-of-present-data line 5 runtime-only
int main(void) {
  int a[3] = {0}, sum = 0;
#pragma omp target data map(alloc: a)
#pragma omp target map(to: a) map(tofrom: sum)
  sum = a[0] + a[1];
  return sum;
}
