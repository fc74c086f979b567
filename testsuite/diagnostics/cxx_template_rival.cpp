template <class T> T twice(T x) { return 2 * x; }
int twice(int x) { return x + x; }

int main() {
  double x = 1;
#pragma omp target map(x)
  x = twice(x);
}
