struct Cell { int value; static const int sides = 4; };

int main() {
  Cell cell = {1};
#pragma omp target map(cell)
  cell.value = cell.sides;
}
