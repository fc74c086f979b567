struct Point {
  double y;
  Point(double half) : y(2 * half) {}
};

int main() {
  double x = 1;
#pragma omp target map(x)
  x = Point{x}.y;
}
