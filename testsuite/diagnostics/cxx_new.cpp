int main() {
  double x = 1;
#pragma omp target map(x)
  x = *new double(2);
}
