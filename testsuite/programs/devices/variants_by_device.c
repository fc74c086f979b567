/* Metadirectives and function variants that depend on the device, the enclosing constructs and the program's data. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)

#pragma omp declare target
static int on_gpu(void) { return 2; }
static int on_cpu(void) { return 1; }
static int in_parallel(void) { return 20; }
#pragma omp declare variant(on_gpu) match(device = { kind(gpu) })
#pragma omp declare variant(on_cpu) match(device = { kind(cpu, nohost) })
static int place(void) { return 0; }
#pragma omp declare variant(in_parallel) match(construct = { parallel })
static int context(void) { return 10; }
#pragma omp end declare target

int main(int argc, char **argv)
{
  for (int device = 0; device <= omp_get_num_devices(); device++) {
    int kind, outside, inside, threads = 0, teams = 0, is_host = device == omp_get_initial_device();
#pragma omp target device(device) map(from: kind, outside, inside) map(threads)
    {
      kind = place(), outside = context();
#pragma omp parallel num_threads(1)
      inside = context();
#pragma omp metadirective when(device = { kind(gpu) }: parallel num_threads(3)) \
    when(user = { condition(score(100): argc > 50) }: nothing) default(parallel num_threads(2))
      {
#pragma omp atomic
        threads++;
      }
    }
    CHECK((kind == 0) == is_host && outside == 10 && inside == 20 && threads == (kind == 2 ? 3 : 2));

#pragma omp target device(device) map(teams)
#pragma omp metadirective when(device = { kind(gpu) }: teams num_teams(5)) otherwise(teams num_teams(2))
    if (omp_get_team_num() == 0) teams = omp_get_num_teams();
    CHECK(teams == (kind == 2 ? 5 : 2));

    int offloaded = 0;
#pragma omp metadirective when(target_device = { kind(nohost), device_num(device) }: target device(device) map(offloaded))
    offloaded = !omp_is_initial_device();
    CHECK(offloaded == !is_host);
  }
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
