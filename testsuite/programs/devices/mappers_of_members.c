/* Default mappers reach through members, arrays and recursive types that have no mapper of their own. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
typedef struct { int n, *v; } vec;
#pragma omp declare mapper(vec x) map(x, x.v[:x.n])
struct pair { int tag; vec parts[2]; };
struct node { int value; struct node *next; };

int main(void)
{
#pragma omp declare mapper(struct node it) map(it, it.next[:it.next != NULL])
  int data[3][2][4] = { { { 0 } } }, sum = 0;
  struct pair pairs[3];
  for (int k = 0; k < 3; k++) pairs[k] = (struct pair){ k, { { 4, data[k][0] }, { 3, data[k][1] } } };
#pragma omp target teams distribute map(pairs[1:2])
  for (int k = 1; k < 3; k++) pairs[k].parts[1].v[2] = 10 + pairs[k].tag++;
  struct pair one = pairs[0];
#pragma omp target
  one.parts[0].v[3] = one.parts[1].n;
  CHECK(data[0][0][3] == 3 && data[1][1][2] == 11 && data[2][1][2] == 12 && pairs[2].tag == 3);

  struct node third = { 3, NULL }, second = { 2, &third }, first = { 1, &second };
#pragma omp target map(first, sum)
  for (struct node *at = &first; at; at = at->next) sum += at->value++;
  CHECK(sum == 6 && third.value == 4 && first.next == &second);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
