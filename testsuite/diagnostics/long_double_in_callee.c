static double inner(double x) { return x * 2.0L; }
static double outer(double x) { return inner(x) + 1; }

int main(void) {
  double x = 1;
#pragma omp target map(x)
  x = outer(x);
  return x != 3;
}
