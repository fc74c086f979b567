// What a synchronous region copied in and cannot have written is not copied back. Everything else is.
// ompc-test: only-on cuda-sim
// ompc-test: env OMPC_SIM_CALLS=calls.txt
#include "calls.h"

static int a[500], b[500];
static void copy(int *to, const int *from) { to[0] = from[0] + 1; }

int main(void) {
  remove("calls.txt");
#pragma omp target map(a, b)
  copy(a, b);
  EXPECT(a[0] == 1 && calls("HtoD") == 2 && calls("DtoH") == 1);

  remove("calls.txt");
#pragma omp target map(a, b) nowait
  copy(a, b);
#pragma omp taskwait
  EXPECT(calls("DtoH") == 2);

  // The device's `b` is older than the host's here, so the copy shows.
#pragma omp target data map(to : b)
  {
    b[0] = 5;
#pragma omp target map(always, from : b)
    a[1] = b[0];
    EXPECT(b[0] == 0);
  }
  return verdict();
}
