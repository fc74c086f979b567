// ompc-test: only-on cuda-sim
// ompc-test: refused-on any: destroyed_twice.c:10: this interop object was never initialised, or has been destroyed
#include <omp.h>

int main(void) {
  omp_interop_t object, copy;
#pragma omp interop init(targetsync : object)
  copy = object;
#pragma omp interop destroy(object)
#pragma omp interop destroy(copy)
}
