// Host tasks prepare batches and take their results, while devices work on others. Try OMPC_DEVICES=cpu:4.
#include <omp.h>
#include <stdio.h>

enum { BATCHES = 8, N = 1000 };

int main(void) {
  static long batches[BATCHES][N];
  int count = omp_get_num_devices(), devices = count > 0 ? count : 1;
  long total = 0;

  // A region that waits among host tasks holds a thread while it runs, so give each device one.
#pragma omp parallel num_threads(devices + 1)
#pragma omp single
  for (int b = 0; b < BATCHES; b++) {
    long *batch = batches[b];
#pragma omp task depend(out : batch[0])
    for (int i = 0; i < N; i++) batch[i] = b * N + i;

#pragma omp target teams distribute parallel for device(b % devices) map(batch[0:N]) depend(inout : batch[0]) nowait
    for (int i = 0; i < N; i++) batch[i] = 2 * batch[i] + 1;

#pragma omp task depend(in : batch[0]) depend(inout : total)
    for (int i = 0; i < N; i++) total += batch[i];
  }

  int is_right = total == (long)BATCHES * N * BATCHES * N;
  puts(is_right ? "PASS" : "FAIL");
  return !is_right;
}
