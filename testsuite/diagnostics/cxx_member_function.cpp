struct Point {
  double y;
  double twice() const { return 2 * y; }
};

int main() {
  double x = 1;
  Point point{1};
#pragma omp target map(x)
  x = point.twice();
}
