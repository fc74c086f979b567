#include <stdlib.h>

int main(void) {
  int x;
#pragma omp target map(from: x)
  x = rand();
  return x < 0;
}
