// The members of a base class or of an unnamed union hide the file's own names.
const double step = 3;
double weight(double x) { return x; }

struct Base {
  double step = 5;
  static double weight(double x) { return 2 * x; }
};

template <class T> struct Solver : public Base {
  void inside(double x) {
#pragma omp target
    x = step;
  }
  void outside(double x);
};

template <class T> void Solver<T>::outside(double x) {
#pragma omp target
  x = weight(x);
}

void overlay(double x) {
  union { double step; long bits; };
#pragma omp target
  x = step;
}
