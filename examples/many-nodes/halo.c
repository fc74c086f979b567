// Heat flows through a plate whose rows are shared among the ranks. Each puts its edge rows into its neighbours' halos.
// Run with `mpirun -n 4 ./a.out`.                                                         ompc-test: runs-on every rank
#include <omp.h>
#include <ompx.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 50, COLUMNS = 40, STEPS = 12 };
typedef double Row[COLUMNS];

static double at_start(int row, int column) { return (row * 7 + column * 13) % 17; }
static int first_row(int rank) { return 1 + rank * ROWS / ompx_num_ranks(); }

static void step(Row *to, Row *from, int rows, int on_device) {
#pragma omp target teams distribute parallel for collapse(2) if (target : on_device)
  for (int i = 1; i <= rows; i++)
    for (int j = 1; j < COLUMNS - 1; j++) to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
}

// Rows first to first + rows - 1, between two halo rows.
static Row *new_part(int first, int rows) {
  Row *part = malloc((rows + 2) * sizeof(Row));
  for (int i = 0; i < rows + 2; i++)
    for (int j = 0; j < COLUMNS; j++) part[i][j] = at_start(first - 1 + i, j);
  return part;
}

int main(void) {
  int rank = ompx_rank(), ranks = ompx_num_ranks(), first = first_row(rank), rows = first_row(rank + 1) - first;
  omp_set_default_device(ompx_node_rank() % omp_get_num_devices());
  Row *now = new_part(first, rows), *next = new_part(first, rows), *swap;
#pragma omp target enter data map(to : now[0 : rows + 2], next[0 : rows + 2])
  ompx_share(now, (rows + 2) * sizeof(Row));
  ompx_share(next, (rows + 2) * sizeof(Row));
  for (int s = 0; s < STEPS; s++) {
    step(next, now, rows, 1);
    if (rank > 0) ompx_put_nb(rank - 1, next, ompx_global_size(next, rank - 1) - sizeof(Row), next[1], sizeof(Row));
    if (rank < ranks - 1) ompx_put_nb(rank + 1, next, 0, next[rows], sizeof(Row));
    ompx_world_barrier();
    swap = now, now = next, next = swap;
  }
  ompx_unshare(now);
  ompx_unshare(next);
#pragma omp target exit data map(from : now[0 : rows + 2]) map(release : next[0 : rows + 2])

  // The same on one process.
  Row *whole = new_part(1, ROWS), *other = new_part(1, ROWS);
  for (int s = 0; s < STEPS; s++) step(other, whole, ROWS, 0), swap = whole, whole = other, other = swap;
  for (int i = 1; i <= rows; i++)
    for (int j = 0; j < COLUMNS; j++)
      if (now[i][j] != whole[first - 1 + i][j]) return puts("FAIL"), 1;
  ompx_world_barrier();
  if (rank == 0) puts("PASS");
}
