/* An atomic statement's operand is evaluated once, whatever it holds, and is not taken for the location. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)

int main(int argc, char **argv)
{
  int tickets = 0, next = 0, product = 1, cells[5] = { 0, 0, 0, 10, 1 };
#pragma omp target parallel for map(tickets, next, product, cells)
  for (int i = 0; i < 8; i++) {
#pragma omp atomic
    tickets += __sync_fetch_and_add(&next, 1);
#pragma omp atomic
    product *= (int[3]){ 2, 3 }[i % 2];
#pragma omp atomic
    cells[(argc + 1) * 2] += cells[argc + 1 * 2];
  }
  CHECK(tickets == 28 && next == 8 && product == 1296 && cells[4] == 81);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
