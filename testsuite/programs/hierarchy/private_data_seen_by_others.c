/* Threads read each other's private variables through pointers that they publish. */
#include <omp.h>
#include <stdio.h>

int main(void)
{
  int wrong = 0;
#pragma omp target teams num_teams(2) thread_limit(70) reduction(+: wrong)
  {
    int *rows[70], *first;
#pragma omp parallel reduction(+: wrong)
    {
      int t = omp_get_thread_num(), n = omp_get_num_threads(), row[2] = { t, 2 * t }, single = 100 + t;
      rows[t] = row;
#pragma omp masked
      first = &single;
#pragma omp barrier
      wrong += rows[(t + 65) % n][1] != 2 * ((t + 65) % n) || *first != 100;
#pragma omp barrier
      wrong += single != 100 + t;
    }
  }

  omp_alloctrait_t traits[] = { { omp_atk_alignment, 256 } };
  omp_allocator_handle_t wide = omp_null_allocator;
#pragma omp target uses_allocators(wide(traits)) map(wrong)
  for (int k = 0; k < 5; k++) wrong += (long)omp_alloc(24, wide) % 256 != 0;
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
