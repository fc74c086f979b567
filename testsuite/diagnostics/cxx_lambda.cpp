int main() {
  double x = 1;
#pragma omp target map(x)
  x = [](double y) { return 2 * y; }(x);
}
