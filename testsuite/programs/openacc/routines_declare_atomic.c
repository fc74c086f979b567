// ompc-test: flags -fopenacc
/* Vector and seq routines, declare create and copyin of globals, atomics, serial, and firstprivate scalars. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
enum { R = 9, C = 70 };
int bias;
int weight[3] = { 1, 10, 100 };
#pragma acc declare create(bias) copyin(weight)

#pragma acc routine seq
static int shade(int v) { return weight[v % 3] + bias; }

#pragma acc routine vector
static int row_total(int *row, int n, int first)
{
  int s = 0;
#pragma acc loop vector
  for (int j = 0; j < n; j++) row[j] = shade(first + j);
#pragma acc loop vector reduction(+: s)
  for (int j = 0; j < n; j++) s += row[j];
  return s;
}

int main(void)
{
  int m[R][C], total[R], order[R], next = 0, local = 5, result = 0, parity[2] = { 0 };
  bias = 2;
#pragma acc update device(bias)
#pragma acc data copyout(m, total, order) copy(next, parity)
  {
#pragma acc parallel loop gang vector_length(32) present(next)
    for (int i = 0; i < R; i++) {
      int slot;
      total[i] = row_total(m[i], C, i);
#pragma acc atomic capture
      slot = next++;
      order[slot] = i;
    }
#pragma acc parallel loop gang vector collapse(2) default(present)
    for (int i = 0; i < R; i++)
      for (int j = 0; j < C; j++) {
#pragma acc atomic update
        parity[m[i][j] & 1] += 1;
      }
#pragma acc serial copyout(result) present(bias)
    {
      for (int i = 0; i < R; i++) local += 1 << order[i];
      result = local;
      bias = -total[0];
    }
  }
#pragma acc update self(bias)
  for (int i = 0; i < R; i++) CHECK(total[i] == 23 * 111 + weight[i % 3] + 2 * C && m[i][4] == weight[(i + 1) % 3] + 2);
  CHECK(next == R && result == 4 + (1 << R) && local == 5 && bias == -total[0]);
  CHECK(parity[1] == R * C / 3 && parity[0] == 2 * R * C / 3);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
