/* Each collective against a host reference, on groups of 1 to 8 devices, with sizes that do not divide evenly. */
#include <omp.h>
#include <ompx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BROADCAST, SCATTER, GATHER, REDUCE, ALLREDUCE, REDUCE_SCATTER, ALLGATHER, ALLTOALL, PATTERNS };
static const long UNTOUCHED = -7;

static long value(int member, long i) { return (member + 1) * 1000003L + i * (member + 3); }

static long sum(int size, long i) {
  long total = 0;
  for (int member = 0; member < size; member++) total += value(member, i);
  return total;
}

/* What element i of the member's receive buffer must hold. */
static long expected(int pattern, int size, int root, long count, int member, long i) {
  switch (pattern) {
  case BROADCAST: return value(root, i);
  case SCATTER: return value(root, member * count + i);
  case GATHER: case ALLGATHER: return value(i / count, i % count);
  case REDUCE: case ALLREDUCE: return sum(size, i);
  case REDUCE_SCATTER: return sum(size, member * count + i);
  default: return value(i / count, member * count + i % count);
  }
}

static void check(ompx_group_t group, int pattern, long total, int in_place) {
  int size = ompx_group_size(group), root = (pattern + in_place + 1) % size, host = omp_get_initial_device();
  int sends_all = pattern == SCATTER || pattern == REDUCE_SCATTER || pattern == ALLTOALL;
  int gets_all = pattern == GATHER || pattern == ALLGATHER || pattern == ALLTOALL;
  long count = sends_all || gets_all ? total / size + 1 : total;
  long sent = sends_all ? size * count : count, got = gets_all ? size * count : count;
  long length = (sent > got ? sent : got) + 1, bytes = length * sizeof(long), *copy = malloc(bytes), *want = malloc(bytes);
  void *send[8], *recv[8];
  in_place |= pattern == BROADCAST;
  for (int m = 0; m < size; m++) {
    int device = ompx_group_device(group, m);
    send[m] = omp_target_alloc(bytes, device);
    recv[m] = in_place ? send[m] : omp_target_alloc(bytes, device);
    for (long i = 0; i < length; i++) copy[i] = UNTOUCHED;
    omp_target_memcpy(recv[m], copy, bytes, 0, 0, device, host);
    for (long i = 0; i < sent; i++) copy[i + (in_place && sent < got ? m * count : 0)] = value(m, i);
    omp_target_memcpy(send[m], copy, bytes, 0, 0, device, host);
  }
  switch (pattern) {
  case BROADCAST: ompx_broadcast_ptr(recv, count, ompx_long, root, group); break;
  case SCATTER: ompx_scatter_ptr(send, recv, count, ompx_long, root, group); break;
  case GATHER: ompx_gather_ptr(send, recv, count, ompx_long, root, group); break;
  case REDUCE: ompx_reduce_ptr(send, recv, count, ompx_long, ompx_sum, root, group); break;
  case ALLREDUCE: ompx_allreduce_ptr(send, recv, count, ompx_long, ompx_sum, group); break;
  case REDUCE_SCATTER: ompx_reduce_scatter_ptr(send, recv, count, ompx_long, ompx_sum, group); break;
  case ALLGATHER: ompx_allgather_ptr(send, recv, count, ompx_long, group); break;
  case ALLTOALL: ompx_alltoall_ptr(send, recv, count, ompx_long, group); break;
  }
  for (int m = 0; m < size; m++) {
    int device = ompx_group_device(group, m), receives = m == root || (pattern != GATHER && pattern != REDUCE);
    /* The send buffer and then the receive buffer. Nothing but the result may change. */
    for (int is_recv = in_place; is_recv < 2; is_recv++) {
      for (long i = 0; i < length; i++) want[i] = UNTOUCHED;
      for (long i = 0; i < sent && (in_place || !is_recv); i++) want[i + (in_place && sent < got ? m * count : 0)] = value(m, i);
      for (long i = 0; i < got && is_recv && receives; i++)
        want[i + (in_place && got < sent ? m * count : 0)] = expected(pattern, size, root, count, m, i);
      omp_target_memcpy(copy, is_recv ? recv[m] : send[m], bytes, 0, 0, host, device);
      if (memcmp(copy, want, bytes)) {
        printf("FAIL: pattern %d, %d members, count %ld, in place %d, member %d\n", pattern, size, count, in_place, m);
        exit(1);
      }
    }
    omp_target_free(send[m], device);
    if (!in_place) omp_target_free(recv[m], device);
  }
  free(copy);
  free(want);
}

int main(void) {
  int devices[8], most = omp_get_num_devices() < 8 ? omp_get_num_devices() : 8;
  /* Odd devices first, so that a member's place is not its device's number, and vendors alternate. */
  for (int m = 0; m < most; m++) devices[m] = m < most / 2 ? 2 * m + 1 : 2 * (m - most / 2);
  for (int size = 1; size <= most; size++) {
    ompx_group_t group = ompx_group_create(size, devices);
    for (int pattern = 0; pattern < PATTERNS; pattern++)
      for (int in_place = 0; in_place < 2; in_place++) {
        check(group, pattern, 1, in_place);
        check(group, pattern, 101, in_place);
        check(group, pattern, 32771, in_place);
      }
    ompx_group_free(group);
  }
  puts("PASS");
}
