/* A team's sequential code branches, loops and jumps around parallel regions, on values that only its first thread has. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)

#pragma omp declare target
static int fill(int *row, int n, int value)
{
  if (n <= 0) return -1;
#pragma omp parallel for
  for (int i = 0; i < n; i++) row[i] += value;
  if (value == 3) return 3;
  return row[n - 1];
}
#pragma omp end declare target

#define WORK(PRAGMA) { \
    int rounds = 0, *row = a[t], scratch[5] = { 0 }, *alias = scratch; \
  again: \
    switch (kind[t] + rounds) { \
    case 0: PRAGMA for (int i = 0; i < 37; i++) row[i] += 1; \
    case 1: rounds++; goto again; \
    case 2: for (int k = 0; k < 9; k++) { \
        if (row[0] > 20) break; \
        if (k & 1) continue; \
        PRAGMA for (int i = 0; i < 5; i++) alias[i] += row[i] + k; \
        row[0] += scratch[4]; \
      } \
      break; \
    case 3: if (t & 4) goto inside; \
      while (row[1] < 7) { \
        PRAGMA for (int i = 1; i < 37; i++) row[i] += 2; \
      inside: \
        row[0]++; \
      } \
      break; \
    default: row[2] = fill(row, t - 9, t % 4); \
    } \
    row[36] += rounds + scratch[0]; }

int main(void)
{
  int a[16][37] = { { 0 } }, got[16][37] = { { 0 } }, kind[16];
  for (int t = 0; t < 16; t++) kind[t] = t % 5;
#pragma omp target teams distribute map(a) num_teams(3) thread_limit(40)
  for (int t = 0; t < 16; t++) WORK(_Pragma("omp parallel for"))
  for (int t = 0; t < 16; t++)
    for (int i = 0; i < 37; i++) got[t][i] = a[t][i], a[t][i] = 0;
  void on_host(int (*)[37], int *);
  on_host(a, kind);
  for (int t = 0; t < 16; t++)
    for (int i = 0; i < 37; i++) CHECK(got[t][i] == a[t][i]);

  /* Every thread must read the old value before any changes it. */
  int count = 5, wrong = 0;
#pragma omp target teams num_teams(1) map(count, wrong)
  {
    int before = count;
#pragma omp distribute parallel for
    for (int i = 0; i < 200; i++) {
#pragma omp atomic
      count++;
      if (before != 5) wrong = 1;
    }
  }
  CHECK(count == 205 && !wrong);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}

void on_host(int (*a)[37], int *kind)
{
  for (int t = 0; t < 16; t++) WORK()
}
