#include <vector>

struct Grid {
  std::vector<double> cells;
  int width;
};

int main() {
  double x = 1;
  Grid grid;
#pragma omp target map(x)
  x = grid.width;
}
