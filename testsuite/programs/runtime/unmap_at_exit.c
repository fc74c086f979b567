/* An exit handler that runs after the driver has shut down can still unmap and free.
   ompc-test: env OMPC_POOL=0 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static int table[100];
static void *buffer;

static void clean_up(void)
{
#pragma omp target exit data map(delete: table)
  omp_target_free(buffer, 0);
  puts(omp_target_is_present(table, 0) ? "FAIL" : "PASS");
}

int main(void)
{
  atexit(clean_up);
  buffer = omp_target_alloc(100, 0);
#pragma omp target enter data map(to: table)
}
