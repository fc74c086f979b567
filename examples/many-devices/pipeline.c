// Each device is one stage. While one works on a batch, the stage before it has the next. Try OMPC_DEVICES=cpu:4.
#include <omp.h>
#include <stdio.h>

enum { BATCHES = 6, N = 1000 };

int main(void) {
  static long batches[BATCHES][N];
  int devices = omp_get_num_devices(), stages = devices > 0 ? devices : 1, wrong = 0;

  for (int b = 0; b < BATCHES; b++) {
    long *batch = batches[b];
    for (int i = 0; i < N; i++) batch[i] = b + i;
    for (int stage = 0; stage < stages; stage++) {
#pragma omp target teams distribute parallel for device(stage) map(batch[0:N]) depend(inout : batch[0]) nowait
      for (int i = 0; i < N; i++) batch[i] = (3 * batch[i] + stage) % 1000003;
    }
  }
#pragma omp taskwait

  for (int b = 0; b < BATCHES; b++)
    for (int i = 0; i < N; i++) {
      long expected = b + i;
      for (int stage = 0; stage < stages; stage++) expected = (3 * expected + stage) % 1000003;
      wrong += batches[b][i] != expected;
    }
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
