#include <initializer_list>

struct Table {
  int first;
  int operator[](int) const;
  int operator()(int) const;
};
struct Chained {
  int first = 1, second = first + 1;
};
struct Defaulted {
  int value = 1;
};
struct Pair {
  int first, second;
};
struct Shape {
  virtual int sides();
};
struct Derived : Pair {};
struct Referring {
  int &target;
};
int shared;
int &alias = shared;
auto deduced(int x) { return x; }

void refused(int x, Table table, Pair pair, Shape *shape, Derived derived, Referring referring) {
#pragma omp target
  x = table[0];
#pragma omp target
  x = table(0);
#pragma omp target
  { Chained chained; }
#pragma omp target
  { Defaulted many[5000]; }
#pragma omp target
  x = static_cast<int &&>(x);
#pragma omp target
  { const Pair &both{1, 2}; }
#pragma omp target
  { decltype(auto) copy = x; }
#pragma omp target
  if (int copy = x) x = copy;
#pragma omp target
  x = dynamic_cast<void *>(shape) != nullptr;
#pragma omp target
  x = derived.first;
#pragma omp target
  x = referring.target;
#pragma omp target
  x = alias;
#pragma omp target
  x = deduced(x);
  auto [first, second] = pair;
#pragma omp target
  x = first;
  [copy = x] {
#pragma omp target
    shared = copy;
  }();
  for (int shared : {1, 2}) {
#pragma omp target
    x = ::shared;
  }
}
