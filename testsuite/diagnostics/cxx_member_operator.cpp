struct Point {
  double y;
  Point operator+(Point other) const { return {y + other.y}; }
};

int main() {
  double x = 1;
  Point point{1};
#pragma omp target map(x)
  x = (point + point).y;
}
