// ompc-test: flags -fno-builtin-log10
/* Another file's functions are called, even if a builtin or a library function of another type has the name. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)
#pragma omp declare target
int popcount(unsigned long), parity(int), expect(int, int), log10(int);
double inf(void);
#pragma omp end declare target

int main(int argc, char **argv)
{
  double got[5];
#pragma omp target map(from: got)
  {
    got[0] = popcount(-1ul), got[1] = parity(3 * argc), got[2] = inf();
    got[3] = expect(5, 5), got[4] = log10(100);
  }
  CHECK(got[0] == 64 && got[1] == -1 && got[2] == -7);
  CHECK(got[3] == 1 && got[4] == 3);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
