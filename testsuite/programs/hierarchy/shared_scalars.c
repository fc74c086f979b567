/* Captured scalars that threads update together, and one that a loop forgot to make private. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)

#pragma omp declare target
static void bump(int *counter)
{
#pragma omp atomic
  ++*counter;
}
static int twice(const int *value) { return 2 * *value; }
#pragma omp end declare target

int main(void)
{
  int ticket = 0, seen[300] = { 0 }, j, step = 4, rows[300];
  float scale = 0.5f, part;
#pragma omp target teams distribute parallel for thread_limit(50)
  for (int i = 0; i < 300; i++) {
    int mine;
#pragma omp atomic capture
    mine = ticket++;
    seen[mine] += twice(&step);
  }
#pragma omp target teams distribute parallel for map(from: rows)
  for (int i = 0; i < 300; i++) {
    part = 0;
    for (j = 0; j < i % 7; j++) part += scale * 2;
    rows[i] = part;
  }
  for (int i = 0; i < 300; i++) CHECK(seen[i] == 8 && rows[i] == i % 7);

  int result = 0;
#pragma omp target map(result)
  {
    scale += 1;
#pragma omp parallel for num_threads(6)
    for (int i = 0; i < 60; i++) bump(&step);
    result = step * scale;
  }
  CHECK(ticket == 0 && step == 4 && result == 96);

  /* An atomic operation on a variable that only one thread has. */
#pragma omp target teams distribute parallel for map(from: rows)
  for (int i = 0; i < 300; i++) {
    int own[4] = { 0 };
    for (int k = 0; k < i % 9; k++) bump(&own[k * i % 4]);
    rows[i] = own[0] + own[1] + own[2] + own[3];
  }
  for (int i = 0; i < 300; i++) CHECK(rows[i] == i % 9);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
