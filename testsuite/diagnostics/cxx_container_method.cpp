#include <vector>

int main() {
  double x = 1;
  std::vector<double> v(4);
#pragma omp target map(x)
  for (unsigned i = 0; i < v.size(); i++) x++;
}
