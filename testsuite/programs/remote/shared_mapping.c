// Threads share a mapping, which the last to leave copies back: so it must wait for the others' kernels.
#include <omp.h>
#include <stdio.h>
enum { THREADS = 4, ROUNDS = 40 };

int main(void) {
  int device = omp_get_num_devices() - 1, wrong = 0;
  for (int round = 0; round < ROUNDS; round++) {
    unsigned results[THREADS] = {0}, expected[THREADS] = {0};
#pragma omp parallel for num_threads(THREADS)
    for (int t = 0; t < THREADS; t++) {
      int steps = (t + round) % THREADS * 700 + 1, done = 0;
#pragma omp target device(device) map(results, done)
      {
        for (int s = 0; s < steps; s++) results[t] = results[t] * 5 + s + 1;
        done = 1;
      }
      for (int s = 0; s < steps; s++) expected[t] = expected[t] * 5 + s + done;
    }
    for (int t = 0; t < THREADS; t++) wrong += results[t] != expected[t];
  }
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
