#include <vector>

int main() {
  double x = 1;
  std::vector<double> v(4);
#pragma omp target map(x) map(v[0 : 4])
  x++;
}
