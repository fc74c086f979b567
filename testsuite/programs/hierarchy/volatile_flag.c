/* A thread that spins on a volatile flag sees another thread set it. */
/* ompc-test: only-on cpu,cuda-sim */
#include <math.h>
#include <omp.h>
#include <stdio.h>

typedef struct { int ready, value; } mailbox;

int main(void)
{
  mailbox box = { 0 };
  volatile mailbox *shared = &box;
  int seen = 0;
#pragma omp target parallel num_threads(2) map(box, seen)
  {
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
      volatile double delay = 0;
      for (int i = 0; i < 2000; i++) delay += sqrt(i);
      shared->value = delay > 0 ? 7 : 0;
      shared->ready = 1;
    }
    if (omp_get_thread_num() == 0) {
      while (!shared->ready) {}
      seen = shared->value;
    }
  }
  puts(seen == 7 ? "PASS" : "FAIL");
  return seen != 7;
}
