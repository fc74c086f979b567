// expect: scalar-result-lost line 7 runtime-only
int main(void) {
  double sum = 0;
#pragma omp target
#pragma omp teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < 99; i++) sum += i;
  return sum != 4851;
}
