/* Regions narrower than their launch, whose threads meet barriers, reduce and leave by different paths. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)

int main(void)
{
  int sizes[4], sums[4], ring[70], levels[3];
#pragma omp target map(from: sizes, sums, ring, levels)
  {
    for (int k = 0; k < 4; k++) {
      int sum = 0, width = 1 + 23 * k;
#pragma omp parallel num_threads(width) if(k != 2) reduction(+: sum)
      {
        int t = omp_get_thread_num(), n = omp_get_num_threads();
        ring[t] = t;
        for (int turn = 0; turn < 3; turn++) {
#pragma omp barrier
          int next = ring[(t + 1) % n];
#pragma omp barrier
          ring[t] = next;
          if (t & 1) continue;
          sum += 1000;
        }
        if (n < 0) {
#pragma omp barrier
        }
        sum += ring[t] == (t + 3) % n;
        if (t == n - 1) sizes[k] = n;
      }
      sums[k] = sum;
    }
    omp_set_num_threads(3);
#pragma omp parallel
#pragma omp masked filter(2)
#pragma omp parallel
    levels[0] = omp_get_level(), levels[1] = omp_get_active_level(), levels[2] = omp_get_num_threads();
  }
  for (int k = 0; k < 4; k++) {
    CHECK(sizes[k] == (k == 2 ? 1 : 1 + 23 * k));
    CHECK(sums[k] == sizes[k] + 3000 * ((sizes[k] + 1) / 2));
  }
  CHECK(levels[0] == 2 && levels[1] == 1 && levels[2] == 1);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
