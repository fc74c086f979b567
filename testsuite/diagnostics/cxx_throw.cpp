int main() {
  double x = 1;
#pragma omp target map(x)
  if (x < 0) throw 1;
}
