// Puts and gets between two ranks' devices, against what a user would write with MPI and `target update`. Each ends
// when rank 0 knows that the data is on the receiving device. Prints the bytes and the best time of each of the four.
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <ompx.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 64 << 20, TRIALS = 9 };
enum Way { PUT, PUT_BY_HAND, GET, GET_BY_HAND, WAYS };
static char *data;
static int rank;

static void by_hand(int sender, int bytes) {
  if (rank == sender) {
#pragma omp target update from(data[0 : bytes])
    MPI_Send(data, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(data, bytes, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target update to(data[0 : bytes])
  }
}

static void signal_from(int sender) {
  if (rank == sender) MPI_Send(0, 0, MPI_BYTE, 1 - rank, 1, MPI_COMM_WORLD);
  else MPI_Recv(0, 0, MPI_BYTE, sender, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double seconds(enum Way way, int bytes, char mark) {
  int sender = way >= GET, times = bytes < 1024 ? 5000 : 2 * MOST / bytes, has_come = 0;
#pragma omp target
  data[0] = data[bytes - 1] = rank == sender ? mark : 0;
  ompx_world_barrier();
  double start = omp_get_wtime();
  for (int i = 0; i < times; i++) {
    if (way == PUT && rank == 0) ompx_put(1, data, 0, data, bytes), ompx_fence();
    if (way == GET && rank == 0) ompx_get(1, data, 0, data, bytes);
    if (way == PUT_BY_HAND) by_hand(0, bytes), signal_from(1);
    if (way == GET_BY_HAND) signal_from(0), by_hand(1, bytes);
  }
  double each = (omp_get_wtime() - start) / times;
  ompx_world_barrier();
#pragma omp target map(from : has_come)
  has_come = data[0] == mark && data[bytes - 1] == mark;
  if (!has_come) MPI_Abort(MPI_COMM_WORLD, 1);
  return each;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  rank = ompx_rank(), data = calloc(MOST, 1);
  omp_set_default_device(ompx_node_rank() % omp_get_num_devices());
#pragma omp target enter data map(to : data[0 : MOST])
  ompx_share(data, MOST);
  int sizes[] = {8, 1 << 20, 8 << 20, MOST};
  for (int s = 0; s < 4; s++) {
    double best[WAYS] = {INFINITY, INFINITY, INFINITY, INFINITY};
    for (int run = 0; run < TRIALS * WAYS; run++) best[run % WAYS] = fmin(best[run % WAYS], seconds(run % WAYS, sizes[s], 1 + run));
    if (rank == 0) printf("%d %g %g %g %g\n", sizes[s], best[PUT], best[PUT_BY_HAND], best[GET], best[GET_BY_HAND]);
  }
  ompx_unshare(data);
#pragma omp target exit data map(delete : data[0 : MOST])
  return MPI_Finalize();
}
