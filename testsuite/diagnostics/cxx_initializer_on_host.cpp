#include <cstdlib>

const double scale = std::atof("2");
double scaled(double x) { return scale * x; }

int main() {
  double x = 1;
#pragma omp target map(x)
  x = scaled(x);
}
