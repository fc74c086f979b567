// ompc-test: flags -fopenacc
/* What a loop reads in a compound literal, a type or the test of a `do` counts, and so does a comparison's signedness. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { N = 96 };
typedef struct { int x, y; } Pair;

int main(void)
{
  Pair pairs[N];
  size_t lengths[N];
  int tries[N], cells[2 * N] = { 0 }, scale = 1, width = 1, longest = 0, t, r;
  double _Complex z;
  for (int i = 0; i < N; i++) lengths[i] = i % 50;
#pragma acc kernels
  for (int i = 0; i < N; i++)
    if (lengths[i] > longest) longest = lengths[i];
  CHECK(longest == 49);

#pragma acc data copy(scale, width)
  {
#pragma acc serial
    scale = 7, width = 2;
#pragma acc parallel loop
    for (int i = 0; i < N; i++) pairs[i] = (Pair){ scale, i };
#pragma acc parallel loop
    for (int i = 0; i < N; i++) ((int (*)[width])cells)[i][0] = 1;
#pragma acc parallel loop
    for (int i = 0; i < N; i++) tries[i] = _Generic(i, int: scale, default: 0);
  }
  for (int i = 0; i < N; i++) CHECK(pairs[i].x == 7 && cells[2 * i] == 1 && cells[2 * i + 1] == 0 && tries[i] == 7);

#pragma acc parallel
  {
#pragma acc loop gang vector
    for (int i = 0; i < N; i++) {
      t = 3 * i;
      __real__ z = i;
      tries[i] = 0;
      do {
        r = (i + tries[i]++) % 5;
        if (r == 2) continue;
        cells[i] = r;
      } while (r != 0);
      pairs[i] = (Pair){ t, __real__ z };
    }
    scale = 0;
  }
  for (int i = 0; i < N; i++) CHECK(pairs[i].x == 3 * i && pairs[i].y == i && tries[i] == (5 - i % 5) % 5 + 1);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
