/* One thread fails, in a callee, while the others wait for it at a barrier and in a reduction. */
/* ompc-test: refused-on any: assertion failed: thread != 3 */
#include <assert.h>
#include <omp.h>

static void check(int thread) { assert(thread != 3); }

int main(void)
{
  int sum = 0;
#pragma omp target teams num_teams(3) reduction(+: sum)
  for (;;) {
#pragma omp parallel num_threads(40) reduction(+: sum)
    {
#pragma omp critical
      check(omp_get_thread_num());
#pragma omp barrier
      sum++;
    }
  }
  return 0;
}
