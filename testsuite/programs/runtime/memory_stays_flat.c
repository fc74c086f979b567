// 16 host threads make over 100,000 maps and launches of mixed kinds, lose none, and hold no more memory for it.
// ompc-test: only-on cpu
// ompc-test: env OMPC_CPU_THREADS=1
#include <malloc.h>
#include <omp.h>
#include <stdio.h>

enum { THREADS = 16, ROUNDS = 1300, N = 32 };
static int table[N];

static int count_wrong(int rounds) {
  int devices = omp_get_num_devices(), wrong = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : wrong)
  for (int round = 0; round < rounds; round++) {
    int me = omp_get_thread_num(), d = (me + round) % devices, n = 1 + round % N, own[N], sum = 0;
#pragma omp target enter data map(to : table) map(alloc : own[0:n]) device(d)
#pragma omp target map(own[0:n]) map(to : table) device(d) depend(out : own) nowait
    for (int i = 0; i < n; i++) own[i] = table[i] + me;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(own[0:n]) device(d) depend(in : own)
    for (int i = 0; i < n; i++) sum += own[i];
#pragma omp target update from(own[n - 1 : 1]) device(d) nowait
#pragma omp target exit data map(release : table, own[0:n]) device(d)
#pragma omp taskwait
    wrong += own[n - 1] != n - 1 + me || sum != n * (n - 1) / 2 + n * me;
  }
  for (int d = 0; d < devices; d++) wrong += omp_target_is_present(table, d);
  return wrong;
}

static long bytes_in_use(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

int main(void) {
  for (int i = 0; i < N; i++) table[i] = i;
  int wrong = count_wrong(ROUNDS / 5);
  long before = bytes_in_use();
  wrong += count_wrong(ROUNDS);
  // The pool may yet meet a busier moment. The smallest leak for each round would be twice this.
  long growth = bytes_in_use() - before, allowed = 16L * THREADS * ROUNDS;
  printf("%d wrong; grew by %ld bytes\n%s\n", wrong, growth, wrong || growth > allowed ? "FAIL" : "PASS");
  return wrong || growth > allowed;
}
