/* ompc's extensions to OpenMP: collectives over groups of devices, and global memory across MPI ranks.
 *
 * One host thread calls a collective for the whole group, or one on each rank that has a member. It starts with a
 * taskwait, and has finished when it returns. A routine that fails ends the program with a message. */
#ifndef OMPC_OMPX_H
#define OMPC_OMPX_H
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif

typedef int ompx_group_t;
enum { ompx_group_null = 0 };

typedef enum ompx_type_t {
  ompx_int8 = 101, ompx_uint8, ompx_int16, ompx_uint16, ompx_int32, ompx_uint32, ompx_int64, ompx_uint64,
  ompx_float, ompx_double, ompx_float_complex, ompx_double_complex,
  ompx_byte = ompx_uint8, ompx_int = ompx_int32, ompx_long = ompx_int64
} ompx_type_t;

typedef enum ompx_op_t {
  ompx_sum = 201, ompx_prod, ompx_min, ompx_max, ompx_band, ompx_bor, ompx_bxor, ompx_land, ompx_lor, ompx_lxor
} ompx_op_t;

/* Every device, or the host if there is none. */
ompx_group_t ompx_group_all(void) __asm__("ompc_group_all");
/* Member i is devices[i]. */
ompx_group_t ompx_group_create(int count, const int *devices) __asm__("ompc_group_create");
/* Every rank calls these. Member i is rank i's default device; or each rank's own group follows the one before. */
ompx_group_t ompx_group_world(void) __asm__("ompc_group_world");
ompx_group_t ompx_group_join(ompx_group_t own) __asm__("ompc_group_join");
/* The members i for which colors[i] is color, or ompx_group_null. */
ompx_group_t ompx_group_split(ompx_group_t group, const int *colors, int color) __asm__("ompc_group_split");
/* The members of the first, then those that only the second has. */
ompx_group_t ompx_group_merge(ompx_group_t first, ompx_group_t second) __asm__("ompc_group_merge");
void ompx_group_free(ompx_group_t group) __asm__("ompc_group_free");
int ompx_group_size(ompx_group_t group) __asm__("ompc_group_size");
int ompx_group_device(ompx_group_t group, int member) __asm__("ompc_group_device");
int ompx_group_rank(ompx_group_t group, int member) __asm__("ompc_group_rank");

void ompx_barrier(ompx_group_t group) __asm__("ompc_barrier");

/* These take host addresses, and work on each member's mapped copy. As in MPI, count is the elements of one member's
 * part, and root is a member's place in the group. Give the same address twice to work in place. */
void ompx_broadcast(void *buffer, size_t count, ompx_type_t type, int root, ompx_group_t group)
    __asm__("ompc_broadcast");
void ompx_scatter(const void *send, void *recv, size_t count, ompx_type_t type,
    int root, ompx_group_t group) __asm__("ompc_scatter");
void ompx_gather(const void *send, void *recv, size_t count, ompx_type_t type,
    int root, ompx_group_t group) __asm__("ompc_gather");
void ompx_reduce(const void *send, void *recv, size_t count, ompx_type_t type,
    ompx_op_t op, int root, ompx_group_t group) __asm__("ompc_reduce");
void ompx_allreduce(const void *send, void *recv, size_t count, ompx_type_t type,
    ompx_op_t op, ompx_group_t group) __asm__("ompc_allreduce");
void ompx_reduce_scatter(const void *send, void *recv, size_t count, ompx_type_t type,
    ompx_op_t op, ompx_group_t group) __asm__("ompc_reduce_scatter");
void ompx_allgather(const void *send, void *recv, size_t count, ompx_type_t type,
    ompx_group_t group) __asm__("ompc_allgather");
void ompx_alltoall(const void *send, void *recv, size_t count, ompx_type_t type,
    ompx_group_t group) __asm__("ompc_alltoall");

/* The same, with an array that holds a device pointer for each member. */
void ompx_broadcast_ptr(void *const *buffer, size_t count, ompx_type_t type, int root, ompx_group_t group)
    __asm__("ompc_broadcast_ptr");
void ompx_scatter_ptr(void *const *send, void *const *recv, size_t count, ompx_type_t type,
    int root, ompx_group_t group) __asm__("ompc_scatter_ptr");
void ompx_gather_ptr(void *const *send, void *const *recv, size_t count, ompx_type_t type,
    int root, ompx_group_t group) __asm__("ompc_gather_ptr");
void ompx_reduce_ptr(void *const *send, void *const *recv, size_t count, ompx_type_t type,
    ompx_op_t op, int root, ompx_group_t group) __asm__("ompc_reduce_ptr");
void ompx_allreduce_ptr(void *const *send, void *const *recv, size_t count, ompx_type_t type,
    ompx_op_t op, ompx_group_t group) __asm__("ompc_allreduce_ptr");
void ompx_reduce_scatter_ptr(void *const *send, void *const *recv, size_t count, ompx_type_t type,
    ompx_op_t op, ompx_group_t group) __asm__("ompc_reduce_scatter_ptr");
void ompx_allgather_ptr(void *const *send, void *const *recv, size_t count, ompx_type_t type,
    ompx_group_t group) __asm__("ompc_allgather_ptr");
void ompx_alltoall_ptr(void *const *send, void *const *recv, size_t count, ompx_type_t type,
    ompx_group_t group) __asm__("ompc_alltoall_ptr");

/* The rest is for programs in which every rank runs main. The first call starts MPI, unless the program has, and
 * waits for every rank to make one. Any thread may put, get and fence; the calls that ranks make together are for one
 * thread at a time. */
int ompx_rank(void) __asm__("ompc_rank");
int ompx_num_ranks(void) __asm__("ompc_num_ranks");
/* Among the ranks of this machine. */
int ompx_node_rank(void) __asm__("ompc_node_rank");

/* Every rank calls these, in the same order. Each makes or ends a global object, with a part on each rank's default
 * device. An allocation gives a device pointer; ompx_share takes mapped data. */
void *ompx_symmetric_alloc(size_t bytes) __asm__("ompc_symmetric_alloc");
void *ompx_asymmetric_alloc(size_t bytes) __asm__("ompc_asymmetric_alloc");
void ompx_global_free(void *object) __asm__("ompc_global_free");
void ompx_share(void *mapped, size_t bytes) __asm__("ompc_share");
void ompx_unshare(void *mapped) __asm__("ompc_unshare");
/* The bytes of that rank's part. */
size_t ompx_global_size(const void *object, int rank) __asm__("ompc_global_size");

/* `object` points into this rank's part, and stands for the same place in that rank's; `offset` is added, in bytes.
 * The buffer is mapped data, global memory, or from omp_target_alloc. These return when it is free for other use. */
void ompx_put(int rank, void *object, ptrdiff_t offset, const void *buffer, size_t bytes) __asm__("ompc_put");
void ompx_get(int rank, const void *object, ptrdiff_t offset, void *buffer, size_t bytes) __asm__("ompc_get");
/* These keep the buffer until the next fence. */
void ompx_put_nb(int rank, void *object, ptrdiff_t offset, const void *buffer, size_t bytes) __asm__("ompc_put_nb");
void ompx_get_nb(int rank, const void *object, ptrdiff_t offset, void *buffer, size_t bytes) __asm__("ompc_get_nb");
/* Waits until all of this rank's puts and gets have arrived. */
void ompx_fence(void) __asm__("ompc_fence");
/* A taskwait and a fence, and then waits for every rank. */
void ompx_world_barrier(void) __asm__("ompc_world_barrier");

#ifdef __cplusplus
}
#endif
#endif
