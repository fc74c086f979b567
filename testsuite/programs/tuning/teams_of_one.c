/* A parallel region within a loop runs without the CPU's pool when it has one thread, and is a region all the same. */
#include <omp.h>
#include <stdio.h>

enum { ROWS = 5, HEIGHT = 3, WIDTH = 7 };

static int count_wrong(int threads, int width) {
  int wrong = 0;
#pragma omp target teams distribute reduction(+: wrong)
  for (int row = 0; row < ROWS; row++) {
    int tile[HEIGHT][WIDTH], sum = 100, last = -1, place = 0, singles = 0, members = 0, size = 0, levels = 0, kept = row;
#pragma omp parallel num_threads(threads) firstprivate(kept)
    {
      kept++;
#pragma omp for collapse(2) linear(place: 2)
      for (int i = 0; i < HEIGHT; i++)
        for (int j = 0; j < width; j++) tile[i][j] = place + kept, place += 2;
#pragma omp for collapse(2) reduction(+: sum) lastprivate(last) schedule(static, 2)
      for (int i = HEIGHT - 1; i >= 0; i--)
        for (int j = 0; j < width; j++) {
          if (tile[i][j] < 0) continue;
          sum += last = tile[i][j];
        }
#pragma omp single
      singles++, size = omp_get_num_threads(), levels = 10 * omp_get_level() + omp_get_active_level();
#pragma omp critical
      members++;
    }
    int cells = HEIGHT * width;
    wrong += sum != 100 + cells * (cells + row) || (width && last != 2 * width - 1 + row) || kept != row;
    wrong += singles != 1 || members != size || size > threads || levels != 10 + (size > 1) || omp_get_level() != 0;
  }
  return wrong;
}

int main(void) {
  int wrong = count_wrong(1, WIDTH) + count_wrong(1, 0) + count_wrong(3, WIDTH - 1);
  puts(wrong ? "FAIL" : "PASS");
  return wrong;
}
