/* Simple and nested locks, nested critical sections, and values handed out by copyprivate. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)

#pragma omp declare target
static int agreed(int seed)
{
  int value, table[seed];
#pragma omp single copyprivate(value, table)
  value = 40 + seed, table[seed - 1] = 9;
  return value + table[seed - 1];
}
#pragma omp end declare target

int main(void)
{
  int plain = 0, nested = 0, threads = 0, outer = 0, inner = 0, disagree = 0;
#pragma omp target map(plain, nested, threads)
  {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock), omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(9)
    {
      omp_set_lock(&lock);
      plain++, threads = omp_get_num_threads();
      omp_unset_lock(&lock);
      omp_set_nest_lock(&nest);
      nested += omp_test_nest_lock(&nest);
      omp_unset_nest_lock(&nest), omp_unset_nest_lock(&nest);
    }
    omp_destroy_lock(&lock), omp_destroy_nest_lock(&nest);
  }
  CHECK(threads >= 1 && plain == threads && nested == 2 * threads);

#pragma omp target teams distribute parallel for map(outer, inner) thread_limit(70)
  for (int i = 0; i < 300; i++) {
#pragma omp critical(first)
    {
      outer += i;
#pragma omp critical(second)
      inner++;
    }
  }
  CHECK(outer == 299 * 150 && inner == 300);

#pragma omp target parallel num_threads(5) reduction(+: disagree)
  disagree += (agreed(2) != 51) + (agreed(3) != 52);
  CHECK(disagree == 0);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
