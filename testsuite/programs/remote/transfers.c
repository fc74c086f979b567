// Copies in many pieces, with gaps, and between every two devices.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#define CHECK(c) do { if (!(c)) printf("FAIL: line %d: %s\n", __LINE__, #c), exit(1); } while (0)
enum { ROWS = 3000, COLUMNS = 250, N = ROWS * COLUMNS };

int main(void) {
  int devices = omp_get_num_devices(), host = omp_get_initial_device();
  long *values = malloc(8 * N), *back = malloc(8 * N), *on[16];
  for (int d = 0; d < devices; d++) on[d] = omp_target_alloc(8 * N, d);
  for (int from = 0; from < devices; from++)
    for (int to = 0; to < devices; to++) {
      if (to == from) continue;
      for (long i = 0; i < N; i++) values[i] = i * (from + 2) + to;
      CHECK(omp_target_memcpy(on[from], values, 8 * N, 0, 0, from, host) == 0);
      CHECK(omp_target_memcpy(on[to], on[from], 8 * N, 0, 0, to, from) == 0);
      size_t volume[] = {300, 100}, target[] = {1, 0}, source[] = {2, 150}, sizes[] = {ROWS, COLUMNS};
      CHECK(omp_target_memcpy_rect(on[to], on[from], 8, 2, volume, target, source, sizes, sizes, to, from) == 0);
      CHECK(omp_target_memcpy(back, on[to], 8 * N, 0, 0, host, to) == 0);
      for (long i = 0; i < N; i++) {
        int is_moved = i / COLUMNS >= 1 && i / COLUMNS <= 300 && i % COLUMNS < 100;
        CHECK(back[i] == values[is_moved ? i + COLUMNS + 150 : i]);
      }
    }

  int last = devices - 1;
  size_t volume[] = {ROWS, 100}, corner[] = {0, 7}, sizes[] = {ROWS, COLUMNS};
  for (long i = 0; i < N; i++) values[i] = i, back[i] = -1;
  CHECK(omp_target_memcpy_rect(on[last], values, 8, 2, volume, corner, corner, sizes, sizes, last, host) == 0);
  CHECK(omp_target_memcpy_rect(back, on[last], 8, 2, volume, corner, corner, sizes, sizes, host, last) == 0);
  for (long i = 0; i < N; i++) CHECK(back[i] == (i % COLUMNS >= 7 && i % COLUMNS < 107 ? i : -1));
  puts("PASS");
}
