/* Host threads share one mapped table and map their own arrays, on every device at once. */
#include <omp.h>
#include <stdio.h>

enum { THREADS = 8, ROUNDS = 150, N = 64 };
static int table[N];

int main(void)
{
  int devices = omp_get_num_devices(), bad = 0;
  for (int i = 0; i < N; i++) table[i] = 3 * i;
#pragma omp parallel num_threads(THREADS) reduction(+: bad)
  for (int round = 0; round < ROUNDS; round++) {
    int me = omp_get_thread_num(), device = (me + round) % devices, own[N], sum = 0;
#pragma omp target enter data map(to: table) device(device)
#pragma omp target teams distribute parallel for map(from: own) map(to: table) reduction(+: sum) device(device) thread_limit(32)
    for (int i = 0; i < N; i++) sum += own[i] = table[i] + me + round;
#pragma omp target exit data map(release: table) device(device)
    bad += own[N - 1] != table[N - 1] + me + round || sum != 3 * N * (N - 1) / 2 + N * (me + round);
  }
  for (int device = 0; device < devices; device++) bad += omp_target_is_present(table, device);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
