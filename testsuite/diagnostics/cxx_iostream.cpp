#include <iostream>

int main() {
  double x = 1;
#pragma omp target map(x)
  std::cout << x;
}
