/* A child has none of its parent's threads. A CPU device starts new ones, and a GPU says why it cannot serve.
   ompc-test: env OMPC_CPU_THREADS=2
   ompc-test: refused-on cuda,hip,opencl: does not work in the child of a fork */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int sums_are_right(void)
{
  long now = 0, later = 0;
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : now)
  for (int i = 0; i < 1000; i++) now += i;
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : later) nowait
  for (int i = 0; i < 1000; i++) later += i;
#pragma omp taskwait
  return now == 499500 && later == now;
}

int main(void)
{
  int status = 1, good = sums_are_right();
  if (fork() == 0) exit(!sums_are_right());
  wait(&status);
  good = good && status == 0 && sums_are_right();
  puts(good ? "PASS" : "FAIL");
  return !good;
}
