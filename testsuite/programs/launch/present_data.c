// A region over present data makes one launch and one wait, and asks nothing else of the driver.
// ompc-test: only-on cuda-sim
// ompc-test: env OMPC_SIM_CALLS=calls.txt
#include "calls.h"

int main(void) {
  static double a[100], b[100], c[100];
#pragma omp target data map(to : a, b, c)
  for (int round = 0; round < 3; round++) {
    remove("calls.txt");
#pragma omp target map(a, b, c)
    {}
    EXPECT(round == 0 || calls("call") - calls("cuCtxGetCurrent") == 2);
    EXPECT_CALLS(1, 1, 0, 0);
  }
  return verdict();
}
