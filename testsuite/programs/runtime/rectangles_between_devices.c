/* A strided block travels from the host through every device, and within each, and comes back. */
#include <omp.h>
#include <stdio.h>

enum { PLANES = 3, ROWS = 40, COLUMNS = 7 };
static int start[PLANES][ROWS][COLUMNS], end[PLANES][ROWS][COLUMNS];

int main(void)
{
  const size_t sizes[] = {PLANES, ROWS, COLUMNS}, volume[] = {2, 30, 3}, corner[] = {1, 5, 2};
  int host = omp_get_initial_device(), holder = host, bad = 0;
  void *block = start;
  for (int i = 0; i < PLANES * ROWS * COLUMNS; i++) ((int *)start)[i] = i + 1;
  for (int hop = 0; hop <= 2 * host; hop++) {
    int device = hop / 2;
    void *next = device == host ? end : omp_target_alloc(sizeof start, device);
    bad += omp_target_memcpy_rect(next, block, sizeof(int), 3, volume, corner, corner, sizes, sizes, device, holder);
    if (holder != host) omp_target_free(block, holder);
    block = next, holder = device;
  }
  for (int k = 0; k < PLANES; k++)
    for (int j = 0; j < ROWS; j++)
      for (int i = 0; i < COLUMNS; i++) bad += end[k][j][i] != (k >= 1 && j >= 5 && j < 35 && i >= 2 && i < 5 ? start[k][j][i] : 0);
  bad += omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, host) < 3;
  bad += omp_target_memcpy(end, start, 4, 0, 0, host + 1, host) == 0;
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
