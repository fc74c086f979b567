// C = A B, with the rows of each shared among the ranks. The blocks of B go round a ring, and each rank fetches the
// next while a kernel works on the one that it has.
// Run with `mpirun -n 4 ./a.out`.                                                         ompc-test: runs-on every rank
#include <omp.h>
#include <ompx.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 50 };
typedef double Row[N];

static double a_at(int i, int k) { return (i + 2 * k) % 7; }
static double b_at(int k, int j) { return (3 * k + j) % 5; }
static int first_row(int rank) { return rank * N / ompx_num_ranks(); }

int main(void) {
  int rank = ompx_rank(), ranks = ompx_num_ranks(), first = first_row(rank), rows = first_row(rank + 1) - first;
  omp_set_default_device(ompx_node_rank() % omp_get_num_devices());
  size_t block_bytes = (N + ranks - 1) / ranks * sizeof(Row);
  Row *a = malloc(rows * sizeof(Row)), *c = calloc(rows, sizeof(Row));
  Row *held = ompx_symmetric_alloc(block_bytes), *coming = ompx_symmetric_alloc(block_bytes);
  for (int i = 0; i < rows; i++)
    for (int k = 0; k < N; k++) a[i][k] = a_at(first + i, k);
#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(held)
  for (int k = 0; k < rows; k++)
    for (int j = 0; j < N; j++) held[k][j] = b_at(first + k, j);

#pragma omp target data map(to : a[0 : rows]) map(c[0 : rows])
  {
    for (int turn = 0; turn < ranks; turn++) {
      int owner = (rank + turn) % ranks, start = first_row(owner), depth = first_row(owner + 1) - start;
      ompx_world_barrier();
#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(held) nowait
      for (int i = 0; i < rows; i++)
        for (int j = 0; j < N; j++)
          for (int k = 0; k < depth; k++) c[i][j] += a[i][start + k] * held[k][j];
      if (turn < ranks - 1) ompx_get_nb((rank + 1) % ranks, held, 0, coming, block_bytes);
      Row *swap = held;
      held = coming, coming = swap;
    }
#pragma omp taskwait
  }
  ompx_global_free(held);
  ompx_global_free(coming);

  // The same on one process.
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < N; j++) {
      double sum = 0;
      for (int k = 0; k < N; k++) sum += a_at(first + i, k) * b_at(k, j);
      if (c[i][j] != sum) return puts("FAIL"), 1;
    }
  ompx_world_barrier();
  if (rank == 0) puts("PASS");
}
