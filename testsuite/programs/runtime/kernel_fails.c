/* One thread fails an assertion while the others go on to a barrier.
   ompc-test: refused-on any: assertion failed: omp_get_thread_num() != 1 */
#include <assert.h>
#include <omp.h>

int main(void)
{
#pragma omp target parallel num_threads(128)
  {
    assert(omp_get_thread_num() != 1);
#pragma omp barrier
  }
}
