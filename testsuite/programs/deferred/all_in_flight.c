// ompc-test: only-on cpu,cpu:4
// Regions started from serial code all run before any is waited for: each goes on only once the host has seen all
// of them begin. Only the CPU device can share flags with the host while it runs.
#include <omp.h>
#include <stdio.h>
#define REGIONS 4

int main(void) {
  static int flags[REGIONS + 1];
  static double other[100000];
  int *begun = flags, *go = flags + REGIONS, result[REGIONS] = {0}, wrong = 0;
  for (int r = 0; r < REGIONS; r++) {
#pragma omp target device(r % omp_get_num_devices()) is_device_ptr(begun, go) map(from: result[r:1]) nowait depend(out: result[r])
    {
#pragma omp atomic write seq_cst
      begun[r] = 1;
      for (int seen = 0; !seen;) {
#pragma omp atomic read seq_cst
        seen = *go;
      }
      result[r] = r + 1;
    }
  }
  for (int r = 0; r < REGIONS; r++)
    while (!__atomic_load_n(&begun[r], __ATOMIC_SEQ_CST)) {}
  // Copies, and other regions, go on beside them.
#pragma omp target map(other)
  other[7] = 1;
  __atomic_store_n(go, 1, __ATOMIC_SEQ_CST);
#pragma omp task depend(in: result[2]) shared(wrong, result)
  wrong += result[2] != 3;
#pragma omp taskwait
  for (int r = 0; r < REGIONS; r++) wrong += result[r] != r + 1;
  puts(wrong || other[7] != 1 ? "FAIL" : "PASS");
  return wrong;
}
