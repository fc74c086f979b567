// ompc-test: env OMPC_SIM_COUNTERS=copies.txt
// Large copies arrive whole, and on a simulator each of them is from or to pinned memory.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#define N 1300001

static int round_trip(int *a) {
  int wrong = 0;
  for (int i = 0; i < N; i++) a[i] = i;
#pragma omp target map(a[0:N])
  a[0] = a[N - 1];
  for (int i = 1; i < N; i++) wrong += a[i] != i;
  return wrong + (a[0] != N - 1);
}

int main(void) {
  remove("copies.txt");
  omp_alloctrait_t traits[] = {{omp_atk_pinned, omp_atv_true}};
  omp_allocator_handle_t allocator = omp_init_allocator(omp_default_mem_space, 1, traits);
  int *pinned = omp_realloc(omp_calloc(10, 4, allocator), N * sizeof(int), omp_null_allocator, allocator);
  int wrong = round_trip(malloc(N * sizeof(int))) + round_trip(pinned), whole = 0, is_pinned;
  omp_free(pinned, allocator);
  omp_destroy_allocator(allocator);

  FILE *log = fopen("copies.txt", "r");
  char line[400];
  for (long bytes; log && fgets(line, sizeof line, log);)
    if (sscanf(line, "%*s copy %*s %*s pinned=%d bytes=%ld", &is_pinned, &bytes) == 2 && bytes > 1000) {
      wrong += !is_pinned;
      whole += bytes == N * sizeof(int);
    }
  wrong += log && whole != 2;
  remove("copies.txt");
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
