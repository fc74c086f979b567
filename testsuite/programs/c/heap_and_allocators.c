/* The device's heap, used by many threads and across regions, and OpenMP's allocators on top of it. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
#include <stdint.h>
#include <string.h>

int main(void)
{
  int *kept[100], wrong = 0;
#pragma omp target enter data map(alloc: kept)
#pragma omp target teams distribute parallel for reduction(+: wrong)
  for (int i = 0; i < 100; i++) {
    for (int round = 0; round < 3; round++) {
      char *text = calloc(1 + i * round, 1);
      wrong += text[i * round] != 0 || (uintptr_t)text % 16;
      memset(text, 7, 1 + i * round);
      free(text);
    }
    kept[i] = malloc((i + 2) * sizeof(int));
    for (int k = 0; k < i + 2; k++) kept[i][k] = k + i;
  }
#pragma omp target teams distribute parallel for reduction(+: wrong)
  for (int i = 0; i < 100; i++) {
    int *row = kept[99 - i], n = 101 - i;
    memmove(row + 1, row, (n - 1) * sizeof(int));
    wrong += row[n - 1] != 2 * n - 4;
    row = realloc(row, 500 * sizeof(int));
    wrong += row[1] != 99 - i;
    free(row);
  }
#pragma omp target exit data map(delete: kept)
  CHECK(wrong == 0);

#pragma omp target map(wrong)
  {
    omp_alloctrait_t traits[] = { { omp_atk_alignment, 512 } };
    omp_allocator_handle_t aligned = omp_init_allocator(omp_default_mem_space, 1, traits);
    int *first = omp_calloc(3, sizeof(int), aligned), *second = omp_aligned_alloc(128, 4, omp_default_mem_alloc);
    first[1] = 5;
    first = omp_realloc(first, 4000, aligned, aligned);
    wrong += (uintptr_t)first % 512 || (uintptr_t)second % 128 || first[0] || first[1] != 5;
    omp_free(first, aligned), omp_free(second, omp_null_allocator);
    omp_destroy_allocator(aligned);
    char small[3];
#pragma omp allocate(small) align(256)
    wrong += (uintptr_t)small % 256 != 0;
  }
  CHECK(wrong == 0);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
