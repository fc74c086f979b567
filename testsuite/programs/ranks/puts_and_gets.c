// Every kind of object and buffer, small and in many pieces, with all ranks sending at once.
// ompc-test: runs-on every rank
#include <omp.h>
#include <ompx.h>
#include <stdio.h>
#include <stdlib.h>
#define CHECK(c) do { if (!(c)) printf("FAIL: line %d: %s\n", __LINE__, #c), exit(1); } while (0)
enum { LARGE = 700001, MANY = 600 };

static void set(long *device, long count, long first) {
  long *host = malloc(count * sizeof *host);
  for (long i = 0; i < count; i++) host[i] = first + i;
  omp_target_memcpy(device, host, count * sizeof *host, 0, 0, 0, omp_get_initial_device());
  free(host);
}

static int holds(long *device, long count, long first) {
  long *host = malloc(count * sizeof *host), wrong = 0;
  omp_target_memcpy(host, device, count * sizeof *host, 0, 0, omp_get_initial_device(), 0);
  for (long i = 0; i < count; i++) wrong += host[i] != first + i;
  free(host);
  return !wrong;
}

int main(void) {
  int rank = ompx_rank(), ranks = ompx_num_ranks(), next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
  long *box = ompx_symmetric_alloc(8 * LARGE), *own = omp_target_alloc(8 * LARGE, 0);
  set(own, LARGE, rank);
  ompx_put(next, box, 0, own, 8 * LARGE);
  set(own, LARGE, -1);
  ompx_world_barrier();
  CHECK(holds(box, LARGE, previous));
  ompx_get(next, box + 5, -8, own, 8 * (LARGE - 4));
  CHECK(holds(own, LARGE - 4, rank + 4));
  ompx_world_barrier();

  long values[MANY];
  for (int i = 0; i < MANY; i++) values[i] = 1000 * rank + i;
#pragma omp target data map(values)
  {
    for (int i = 0; i < MANY; i++) ompx_put_nb(previous, box + i, 0, &values[i], 8);
    ompx_world_barrier();
    CHECK(holds(box, MANY, 1000 * next));
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < MANY; i++) ompx_get_nb(next, box, 8 * i, &values[i], 8);
    ompx_fence();
  }
  for (int i = 0; i < MANY; i++) CHECK(values[i] == 1000 * ((rank + 2) % ranks) + i);
  ompx_global_free(box);

  // Only the last rank has a part.
  long *table = ompx_asymmetric_alloc(rank == ranks - 1 ? 8 * ranks : 0);
  CHECK(ompx_global_size(table, ranks - 1) == 8 * ranks && (ranks == 1 || ompx_global_size(table, 0) == 0));
  set(own, 1, 50 + rank);
  ompx_put(ranks - 1, table, 8 * rank, own, 8);
  ompx_world_barrier();
  ompx_get(ranks - 1, table, 0, own, 8 * ranks);
  CHECK(holds(own, ranks, 50));
  // The rank that holds the table ends first, and still serves.
  if (rank == 0) {
    for (int i = 0; i < 20; i++) ompx_get(ranks - 1, table, 8 * (i % ranks), own, 8);
    CHECK(holds(own, 1, 50 + 19 % ranks));
    puts("PASS");
  }
}
