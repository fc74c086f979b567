// Once it has run, a region over present data allocates no host memory.
// ompc-test: only-on cpu
// ompc-test: env OMPC_CPU_THREADS=1
#include <stdio.h>
#include <stdlib.h>

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
static _Thread_local volatile long allocations;
void *malloc(size_t bytes) { return allocations++, __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) { return allocations++, __libc_calloc(count, bytes); }
void *realloc(void *old, size_t bytes) { return allocations++, __libc_realloc(old, bytes); }

int main(void) {
  static double a[100], b[100], c[100];
  double *p = c;
  long at_first = 0, later = 0;
#pragma omp target data map(a, b, c)
  for (int round = 0; round < 10; round++) {
    long before = allocations;
#pragma omp target teams distribute parallel for map(a, p[10:50])
    for (int i = 10; i < 60; i++) a[i] += b[i] + p[i] + 1;
    *(round == 0 ? &at_first : &later) += allocations - before;
  }
  int is_right = a[10] == 10 && at_first > 0 && later == 0;
  printf("%ld allocations, and then %ld\n%s\n", at_first, later, is_right ? "PASS" : "FAIL");
  return !is_right;
}
