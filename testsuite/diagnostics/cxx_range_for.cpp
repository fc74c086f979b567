int main() {
  double x = 1;
  double all[2] = {};
#pragma omp target map(x)
  for (double one : all) x += one;
}
