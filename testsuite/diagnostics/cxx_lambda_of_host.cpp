int main() {
  double x = 1;
  auto twice = [](double y) { return 2 * y; };
#pragma omp target map(x)
  x = twice(x);
}
