// Teams that take chunks on demand run every iteration once, whatever the shape of the construct.
#include <omp.h>
#include <stdio.h>

enum { N = 301, ROUNDS = 3 };

static int count_wrong(int *visits, int expected) {
  int wrong = 0;
  for (int i = 0; i < N; i++) wrong += visits[i] != expected, visits[i] = 0;
  return wrong;
}

#pragma omp declare target
static void orphaned(int *visits, int n) {
#pragma omp distribute parallel for dist_schedule(dynamic, 50)
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    visits[i]++;
  }
}
#pragma omp end declare target

int main(void) {
  int visits[N] = {0}, team[N], wrong = 0, last = -1;
  long sum = 0;
#pragma omp target teams distribute dynamic
  for (int i = N - 1; i >= 0; i--) visits[i]++;
  wrong += count_wrong(visits, 1);

#pragma omp target teams distribute parallel for guided collapse(2) num_teams(3) num_threads(4) \
    reduction(+ : sum) lastprivate(last)
  for (int i = 0; i < 7; i++)
    for (int j = 0; j < 43; j++) visits[43 * i + j]++, sum += last = 43 * i + j;
  wrong += count_wrong(visits, 1) + (sum != N * (N - 1) / 2) + (last != N - 1);

  // No team waits between loops, and one of them is empty.
#pragma omp target teams num_teams(5) thread_limit(8)
  for (int round = 0; round <= ROUNDS; round++) {
    orphaned(visits, round == 1 ? 0 : N);
#pragma omp distribute schedule(guided, 2)
    for (int i = 0; i < N; i += 43) {
#pragma omp parallel for
      for (int j = i; j < i + 43; j++) {
#pragma omp atomic
        visits[j]++;
      }
    }
  }
  wrong += count_wrong(visits, 2 * ROUNDS + 1);

#pragma omp target teams distribute dynamic(7) num_teams(4) map(from : team)
  for (int i = 0; i < N; i++) team[i] = omp_get_team_num();
  for (int i = 0; i < N; i++) wrong += team[i] != team[i - i % 7];

  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
