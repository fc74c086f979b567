int main() {
  double x = 1;
#pragma omp target map(x)
  try {
    x++;
  } catch (...) {
  }
}
