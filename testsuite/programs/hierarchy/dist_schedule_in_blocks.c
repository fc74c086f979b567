/* dist_schedule(static) with no chunk size gives each team one run of iterations. */
#include <omp.h>
#include <stdio.h>
enum { N = 1000, TEAMS = 3 };

static int changes(const int *team)
{
  int count = 0;
  for (int i = 1; i < N; i++) count += team[i] != team[i - 1];
  return count;
}

int main(void)
{
  int alone[N], combined[N];
#pragma omp target teams distribute dist_schedule(static) num_teams(TEAMS) map(from: alone)
  for (int i = 0; i < N; i++) alone[i] = omp_get_team_num();
#pragma omp target teams distribute parallel for dist_schedule(static) num_teams(TEAMS) thread_limit(8) map(from: combined)
  for (int i = 0; i < N; i++) combined[i] = omp_get_team_num();
  int good = changes(alone) == TEAMS - 1 && changes(combined) == TEAMS - 1;
  puts(good ? "PASS" : "FAIL");
  return !good;
}
