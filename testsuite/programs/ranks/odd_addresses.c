// ompc-test: runs-on every rank
// Shared data may start at any address, a different one on each rank, and lie right beside other shared data.
#include <ompx.h>
#include <stdio.h>
enum { PIECES = 6, BYTES = 13 };

int main(void) {
  static char all[256], own[PIECES], got[PIECES];
  int rank = ompx_rank(), ranks = ompx_num_ranks(), next = (rank + 1) % ranks, wrong = 0;
  char(*pieces)[BYTES] = (void *)&all[1 + rank * 5 % 64];
  for (int p = 0; p < PIECES; p++) own[p] = 1 + p + 10 * (next % 10), pieces[p][0] = 70 + p;
#pragma omp target data map(all, got) map(to: own)
  {
    for (int p = 0; p < PIECES; p++) ompx_share(pieces[p], BYTES);
    for (int p = 0; p < PIECES; p++) {
      ompx_put(next, pieces[p], BYTES - 1, &own[p], 1);
      ompx_get(next, pieces[p], 0, &got[p], 1);
    }
    for (int p = 0; p < PIECES; p++) ompx_unshare(pieces[p]);
  }
  for (int p = 0; p < PIECES; p++) wrong += got[p] != 70 + p || pieces[p][BYTES - 1] != 1 + p + 10 * (rank % 10);
  if (wrong) return puts("FAIL"), 1;
  ompx_world_barrier();
  if (rank == 0) puts("PASS");
}
