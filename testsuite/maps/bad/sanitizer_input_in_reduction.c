// expect: input-not-copied-in line 4 runtime-only
int main(void) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum) map(from: sum)
  for (int i = 0; i < 99; i++) sum += i;
  return sum != 4851;
}
