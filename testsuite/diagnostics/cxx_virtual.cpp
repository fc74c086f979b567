struct Shape {
  double area;
  virtual void draw() {}
};

int main() {
  double x = 1;
  Shape shape;
#pragma omp target map(x)
  x = shape.area;
}
