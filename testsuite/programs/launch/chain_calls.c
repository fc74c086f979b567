// Regions share one wait where the host cannot tell, and only there. A long repeating chain is replayed as a graph.
// ompc-test: only-on cuda-sim
// ompc-test: env OMPC_SIM_CALLS=calls.txt
#include <omp.h>
#include "calls.h"

static long x[4], y[4];

static void steps(int count) {
  long *from = x, *to = y;
  for (int step = 0; step < count; step++) {
#pragma omp target map(from[0:4], to[0:4])
    to[0] = from[0] + 1;
#pragma omp target
    to[0] *= -1;
    long *old = from;
    from = to, to = old;
  }
}

int main(void) {
  volatile int seen = 0;
  _Atomic int shared = 0;
  int absent[1] = {0};
#pragma omp target data map(x, y)
  {
    remove("calls.txt");
    steps(10);
    EXPECT_CALLS(20, 1, 0, 0);
    for (int i = 0; i < 3; i++) {
#pragma omp target
      x[1]++;
      omp_get_wtime();
    }
    EXPECT_CALLS(3, 3, 0, 0);
    for (int i = 0; i < 3; i++) {
#pragma omp target
      x[1]++;
      absent[0] += y[1];
    }
    EXPECT_CALLS(3, 3, 0, 0);
    for (int i = 0; i < 3; i++) {
#pragma omp target
      x[1]++;
      seen = i;
    }
    EXPECT_CALLS(3, 3, 0, 0);
    for (int i = 0; i < 3; i++) {
#pragma omp target
      x[1]++;
      shared = i;
    }
    EXPECT_CALLS(3, 3, 0, 0);

    // 256 launches are watched, 54 graphs of 32 follow, and 16 launches are left over.
    steps(1000);
    EXPECT(calls("cuGraphLaunch") == 54 && calls("cuGraphCreate") == 1 && calls("cuGraphExecDestroy") == 1);
    printf("%d calls for 2000 regions\n", calls("call"));
    EXPECT_CALLS(272, 2, 0, 0);
    for (int i = 0; i < 300; i++) {
#pragma omp target
      x[2] += i;
    }
    EXPECT(calls("cuGraph") == 0);
    EXPECT_CALLS(300, 1, 0, 0);
  }
  EXPECT(x[0] == 0 && y[0] == -1 && x[1] == 12 && x[2] == 299 * 150);
  return verdict();
}
