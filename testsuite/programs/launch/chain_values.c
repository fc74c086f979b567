// Chained regions give what they would one by one, also when some must copy, print or run elsewhere.
#include <omp.h>
#include "calls.h"

static unsigned x[2];

// The graph that the first steps make stops fitting in the middle of a replay.
static unsigned change_of_pattern(void) {
  unsigned expected = 0, term = 1;
#pragma omp target data map(x)
  for (int step = 0; step < 170; step++) {
    if (step == 155) term = 5;
#pragma omp target
    x[0] += term;
#pragma omp target
    x[0] *= 3;
  }
  for (int step = 0; step < 170; step++) expected = (expected + (step < 155 ? 1 : 5)) * 3;
  return expected;
}

static int mixed(void) {
  int total = 0, last = omp_get_num_devices() - 1, on_host = 0;
#pragma omp target data map(x)
  for (int step = 0; step < 4; step++) {
#pragma omp target
    x[1]++;
#pragma omp target map(on_host) if (step % 2) device(last)
    on_host += omp_is_initial_device();
#pragma omp target
    x[1]++;
    int now;
#pragma omp target map(from : now)
    now = x[1];
    total += now;
#pragma omp target
    if (x[1] == 8) printf("done\n");
  }
  return total + on_host;
}

// Whichever thread lets go last copies back what all have written.
static int last_one_copies(void) {
  static int counts[4];
#pragma omp parallel num_threads(4)
  for (int me = omp_get_thread_num(), round = 0; round < 5; round++) {
    if (me % 2) {
#pragma omp target enter data map(to : counts)
    }
    for (int i = 0; i < 4; i++) {
#pragma omp target
      counts[me]++;
    }
    if (me % 2) {
#pragma omp target exit data map(from : counts)
    }
  }
  return counts[0] + counts[1] + counts[2] + counts[3];
}

int main(void) {
  unsigned expected = change_of_pattern();
  EXPECT(x[0] == expected);
  EXPECT(mixed() == 22);
  EXPECT(last_one_copies() == 80);
  return verdict();
}
