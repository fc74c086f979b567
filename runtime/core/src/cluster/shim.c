/* MPI behind one binary interface. Implementations differ in their handles and constants, so this is compiled with
 * the user's own mpicc. shim.rs declares the same functions. Each gives an MPI error code. */
#include <mpi.h>
#include <stdint.h>
#if defined OPEN_MPI && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#define TRY(call) do { int code = (call); if (code != MPI_SUCCESS) return code; } while (0)
_Static_assert(sizeof(MPI_Request) <= 8 && sizeof(MPI_Win) <= 8 && MPI_MAX_ERROR_STRING <= 4096, "room for handles");

struct facts { int rank, size, node, has_threads, largest_tag, knows_cuda, knows_hip, has_ended; };

static MPI_Comm ours;
static int we_started;
static void (*at_finalize)(void);

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while all of MPI still works. */
static int finalizing(MPI_Comm comm, int key, void *value, void *extra) {
  at_finalize();
  return MPI_SUCCESS;
}

int ompc_mpi_start(struct facts *facts, void (*leave)(void)) {
  int started, level, key, *largest, found;
  MPI_Comm node;
  TRY(MPI_Finalized(&facts->has_ended));
  if (facts->has_ended) return MPI_SUCCESS;
  TRY(MPI_Initialized(&started));
  if (!started) TRY(MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &level));
  we_started = !started, at_finalize = leave;
  TRY(MPI_Query_thread(&level));
  TRY(MPI_Comm_dup(MPI_COMM_WORLD, &ours));
  TRY(MPI_Comm_set_errhandler(ours, MPI_ERRORS_RETURN));
  TRY(MPI_Comm_rank(ours, &facts->rank));
  TRY(MPI_Comm_size(ours, &facts->size));
  TRY(MPI_Comm_split_type(ours, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  TRY(MPI_Allreduce(&facts->rank, &facts->node, 1, MPI_INT, MPI_MIN, node));
  TRY(MPI_Comm_free(&node));
  TRY(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &found));
  facts->largest_tag = found ? *largest : 32767;
  facts->has_threads = level == MPI_THREAD_MULTIPLE;
#if defined MPIX_CUDA_AWARE_SUPPORT && MPIX_CUDA_AWARE_SUPPORT
  facts->knows_cuda = MPIX_Query_cuda_support();
#endif
#if defined MPIX_ROCM_AWARE_SUPPORT && MPIX_ROCM_AWARE_SUPPORT
  facts->knows_hip = MPIX_Query_rocm_support();
#endif
#if defined MPIX_GPU_SUPPORT_CUDA && defined MPIX_GPU_SUPPORT_HIP
  MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &facts->knows_cuda);
  MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &facts->knows_hip);
#endif
  TRY(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalizing, &key, 0));
  return MPI_Comm_set_attr(MPI_COMM_SELF, key, 0);
}

int ompc_mpi_finish(void) {
  int ended;
  TRY(MPI_Finalized(&ended));
  return we_started && !ended ? MPI_Finalize() : MPI_SUCCESS;
}

int ompc_mpi_explain(int code, char *text) {
  int length;
  return MPI_Error_string(code, text, &length);
}

int ompc_mpi_send(const void *from, int bytes, int rank, int tag, MPI_Request *request) {
  return MPI_Isend(from, bytes, MPI_BYTE, rank, tag, ours, request);
}

int ompc_mpi_receive(void *to, int bytes, int rank, int tag, MPI_Request *request) {
  return MPI_Irecv(to, bytes, MPI_BYTE, rank, tag, ours, request);
}

int ompc_mpi_test(MPI_Request *request, int *is_done) { return MPI_Test(request, is_done, MPI_STATUS_IGNORE); }

/* A negative rank means any. `found` gets the sender and the length, and stays as it is if nothing has come. */
int ompc_mpi_probe(int rank, int tag, int *found) {
  int has_come;
  MPI_Status status;
  TRY(MPI_Iprobe(rank < 0 ? MPI_ANY_SOURCE : rank, tag, ours, &has_come, &status));
  if (!has_come) return MPI_SUCCESS;
  found[0] = status.MPI_SOURCE;
  return MPI_Get_count(&status, MPI_BYTE, &found[1]);
}

int ompc_mpi_largest(int64_t *values, int count, MPI_Request *request) {
  return MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, ours, request);
}

int ompc_mpi_gather(void *all, int bytes_each, MPI_Request *request) {
  return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, bytes_each, MPI_BYTE, ours, request);
}

/* `lead` gets how far before `base` the window starts. MPICH 4.0 starts it where UCX's registration does. */
int ompc_mpi_open_window(char *base, int64_t bytes, MPI_Win *window, int64_t *lead) {
  char *start;
  int found;
  TRY(MPI_Win_create(base, bytes, 1, MPI_INFO_NULL, ours, window));
  TRY(MPI_Win_set_errhandler(*window, MPI_ERRORS_RETURN));
  TRY(MPI_Win_get_attr(*window, MPI_WIN_BASE, &start, &found));
  *lead = bytes && found && start ? base - start : 0;
  return MPI_Win_lock_all(MPI_MODE_NOCHECK, *window);
}

int ompc_mpi_close_window(MPI_Win *window) {
  TRY(MPI_Win_unlock_all(*window));
  return MPI_Win_free(window);
}

int ompc_mpi_put(const MPI_Win *window, void *local, int bytes, int rank, int64_t offset) {
  return MPI_Put(local, bytes, MPI_BYTE, rank, offset, bytes, MPI_BYTE, *window);
}

int ompc_mpi_get(const MPI_Win *window, void *local, int bytes, int rank, int64_t offset) {
  return MPI_Get(local, bytes, MPI_BYTE, rank, offset, bytes, MPI_BYTE, *window);
}

int ompc_mpi_flush_local(const MPI_Win *window, int rank) { return MPI_Win_flush_local(rank, *window); }
int ompc_mpi_flush(const MPI_Win *window, int rank) { return MPI_Win_flush(rank, *window); }
int ompc_mpi_sync(const MPI_Win *window) { return MPI_Win_sync(*window); }
