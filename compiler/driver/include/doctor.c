/* For `ompc doctor`. Lists the devices; or, given one's number, runs a kernel there. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void ompc_describe_device(int device);

int main(int argc, char **argv) {
  /* A driver that hangs must not hang the doctor. */
  alarm(120);
  if (argc == 1) {
    for (int device = 0; device < omp_get_num_devices(); device++) ompc_describe_device(device);
    return 0;
  }
  enum { N = 1000 };
  int squares[N], sum = 0, expected = 0;
#pragma omp target teams distribute parallel for device(atoi(argv[1])) map(from: squares) reduction(+: sum)
  for (int i = 0; i < N; i++) {
    squares[i] = i * i;
    sum += i;
  }
  for (int i = 0; i < N; i++) expected += squares[i] == i * i ? i : N * N;
  if (sum != expected) fputs("the kernel gave a wrong answer\n", stderr);
  return sum != expected;
}
