#include <numeric>

int main() {
  double x = 1;
  auto divisor = std::gcd(4, 6);
#pragma omp target map(x)
  x = divisor;
}
