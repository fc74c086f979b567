struct Cell { int value; };
Cell operator,(Cell first, Cell second) { return {first.value + second.value}; }

int main() {
  Cell cell = {1};
#pragma omp target map(cell)
  cell = (cell, cell);
}
