#include <algorithm>

int main() {
  double x = 1;
  double all[2] = {};
#pragma omp target map(x)
  std::sort(all, all + 2);
}
