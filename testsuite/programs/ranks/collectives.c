// Each pattern over the devices of all ranks, small and large, with two ranks to a pretend node.
// ompc-test: runs-on every rank
// ompc-test: env OMPC_RANKS_PER_NODE=2
#include <omp.h>
#include <ompx.h>
#include <stdio.h>
#include <stdlib.h>
#define CHECK(c) do { if (!(c)) printf("FAIL: line %d: %s\n", __LINE__, #c), exit(1); } while (0)

static long share(int member, long i) { return (i + 1) << 3 * member; }

static long total(int size, long i) {
  long sum = 0;
  for (int member = 0; member < size; member++) sum += share(member, i);
  return sum;
}

static void try_patterns(ompx_group_t group, int me, long n) {
  int size = ompx_group_size(group), root = size - 1;
  long all = n * size, *in = malloc(8 * all), *out = malloc(8 * all);
  for (long i = 0; i < all; i++) in[i] = share(me, i);
#pragma omp target data map(to : in[0 : all]) map(alloc : out[0 : all])
  {
#define TRY(call, count, expected) \
  call; _Pragma("omp target update from(out[0:all])") for (long i = 0; i < (count); i++) CHECK(out[i] == (expected))
    TRY(ompx_allreduce(in, out, n, ompx_long, ompx_sum, group), n, total(size, i));
    TRY(ompx_reduce_scatter(in, out, n, ompx_long, ompx_sum, group), n, total(size, me * n + i));
    TRY(ompx_scatter(in, out, n, ompx_long, root, group), n, share(root, me * n + i));
    TRY(ompx_broadcast(out, n, ompx_long, root, group), n, share(root, root * n + i));
    TRY(ompx_reduce(in, out, n, ompx_long, ompx_sum, root, group), me == root ? n : 0, total(size, i));
    TRY(ompx_gather(in, out, n, ompx_long, root, group), me == root ? all : 0, share(i / n, i % n));
    TRY(ompx_alltoall(in, out, n, ompx_long, group), all, share(i / n, me * n + i % n));
    TRY(ompx_allgather(in, out, n, ompx_long, group), all, share(i / n, i % n));
    TRY(ompx_allreduce(out, out, all, ompx_long, ompx_sum, group), all, size * share(i / n, i % n));
    TRY(ompx_alltoall(out, out, n, ompx_long, group), all, size * share(me, i % n));
  }
  free(in), free(out);
}

int main(void) {
  int rank = ompx_rank(), colours[8];
  ompx_group_t world = ompx_group_world();
  CHECK(ompx_group_size(world) == ompx_num_ranks() && ompx_group_rank(world, rank) == rank);
  try_patterns(world, rank, 3);
  try_patterns(world, rank, 33001);
  for (int member = 0; member < ompx_num_ranks(); member++) colours[member] = member % 2;
  ompx_group_t half = ompx_group_split(ompx_group_join(ompx_group_all()), colours, rank % 2);
  try_patterns(half, rank / 2, 5);
  ompx_barrier(half);
  ompx_barrier(world);
  if (rank == 0) puts("PASS");
}
