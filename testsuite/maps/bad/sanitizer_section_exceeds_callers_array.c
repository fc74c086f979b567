// expect: section-exceeds-object line 3 runtime-only
__attribute__((noinline)) static void raise(int *a, int first, int end) {
#pragma omp target map(a[first:end])
  for (int i = first; i < end; i++) a[i]++;
}

int main(void) {
  int a[16] = {0};
  raise(a, 8, 16);
  return a[15] != 1;
}
