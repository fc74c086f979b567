/* A thread that finds data present, by a routine or through a pointer, also finds the values that another is sending. */
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1 << 22 };

static int last_by_routines(int *a)
{
  int last = 0, *there;
  while (!(there = omp_get_mapped_ptr(a, 0))) {}
  omp_target_memcpy(&last, there + N - 1, sizeof last, 0, 0, omp_get_initial_device(), 0);
  return last;
}

static int last_by_a_pointer(int *a)
{
  int last = 0, is_there = 0;
  uintptr_t on_host = (uintptr_t)a;
  while (!is_there) {
#pragma omp target map(last, is_there)
    if ((uintptr_t)a != on_host) is_there = 1, last = a[N - 1];
  }
  return last;
}

int main(void)
{
  int *a = calloc(N, sizeof *a), wrong = 0;
  for (int round = 1; round <= 6; round++) {
    a[N - 1] = round;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp target enter data map(to: a[0:N])
    } else {
      wrong += (round % 2 ? last_by_routines(a) : last_by_a_pointer(a)) != round;
    }
#pragma omp target exit data map(delete: a[0:N])
  }
  puts(wrong ? "FAIL" : "PASS");
}
