/* ompc's extensions to OpenMP: collectives over groups of devices.
 *
 * One host thread calls a collective for the whole group. It starts with a taskwait, and has finished when it
 * returns. One that fails ends the program with a message. */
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
/* The members i for which colors[i] is color, or ompx_group_null. */
ompx_group_t ompx_group_split(ompx_group_t group, const int *colors, int color) __asm__("ompc_group_split");
/* The members of the first, then those that only the second has. */
ompx_group_t ompx_group_merge(ompx_group_t first, ompx_group_t second) __asm__("ompc_group_merge");
void ompx_group_free(ompx_group_t group) __asm__("ompc_group_free");
int ompx_group_size(ompx_group_t group) __asm__("ompc_group_size");
int ompx_group_device(ompx_group_t group, int member) __asm__("ompc_group_device");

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

#ifdef __cplusplus
}
#endif
#endif
