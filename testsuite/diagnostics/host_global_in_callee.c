double scale = 2;
static double scaled(double x) { return scale * x; }

int main(void) {
  double x = 1;
#pragma omp target map(x)
  x = scaled(x);
  return x != 2;
}
