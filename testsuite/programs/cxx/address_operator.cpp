// Mapping an object does not call its own `&`.
#include <cstdio>

struct Handle {
  int value;
  int *operator&() { return nullptr; }
};

int main() {
  Handle one = {3}, many[2] = {{4}, {5}};
#pragma omp target map(one, many[1:1])
  one.value += many[1].value;
  std::puts(one.value == 8 ? "PASS" : "FAIL");
  return one.value != 8;
}
