#include <vector>

int main() {
  double x = 1;
  std::vector<double> v(4);
#pragma omp target map(x)
  x = v[0];
}
