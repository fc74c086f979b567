#include <algorithm>

struct Meters {
  double value;
  Meters(double given) : value(given) {}
};
struct Pair {
  int first, second;
  friend int total(Pair pair, long extra) { return pair.first + extra; }
  operator int &() { return first; }
};
struct Plain {
  int value;
};
enum Level { low, high };
namespace outer { int operator+(Plain, int) { return 1; } }
namespace other { int operator+(Plain, long) { return 2; } }
int operator-(Level, double) { return 1; }

double twice(double x) { return 2 * x; }
float twice(float x) { return 2 * x; }
int total(Pair pair, int extra) { return pair.second + extra; }
int length(Meters, int);
int length(Pair, long);
void grow(int &count) { count++; }
int now();
int since(int start = now()) { return start; }
int sum(int count, ...);
int fill(long count) { return count; }
int norm(Plain plain) { return plain.value; }

void refused(int x, Pair pair, Plain plain, Level level) {
#pragma omp target
  { double (*pointer)(double) = twice; }
#pragma omp target
  x = total(pair, 1);
#pragma omp target
  grow(pair);
#pragma omp target
  x = since();
#pragma omp target
  x = sum(1, x);
#pragma omp target
  x = norm({1});
#pragma omp target
  x = level - 1;
#pragma omp target
  x = length(pair, 1);
#pragma omp target
  {
    using namespace other;
    x = plain + 1;
  }
#pragma omp target
  {
    using std::fill, ::fill;
    x = fill(1);
  }
}
