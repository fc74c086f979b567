/* Wide enumerators, a hidden tag, `void *` in `?:`, a range's one value, and a typedef that is less aligned. */
#include <stdio.h>
#include <string.h>

enum Mixed { MINUS = -1, HUGE_ONE = 0x80000000 };
struct cell { int small; };
typedef int __attribute__((aligned(1))) loose_int;
struct tight { char tag; loose_int value; };

static void compute(long *out, char *bytes)
{
  *out++ = HUGE_ONE > MINUS;
  *out++ = sizeof HUGE_ONE;
  {
    struct cell;
    struct link { struct cell *to; } link;
    struct cell { long large[2]; };
    *out++ = sizeof *link.to;
  }
  void *plain = bytes;
  char (*rows)[8] = plain;
  *out++ = sizeof *(bytes ? plain : rows) + 100 * sizeof *(bytes ? rows : plain);
  *out++ = sizeof *(bytes ? NULL : rows) + 100 * sizeof *(bytes ? rows : NULL);
  int calls = 0, filled[6] = { [1 ... 4] = ++calls };
  *out++ = filled[4] + 10 * calls;
  *out++ = sizeof(struct tight);
  *out++ = ++*(loose_int *)(bytes + 1);
}

int main(void)
{
  _Alignas(8) char bytes[8] = "abcdefg", same[8] = "abcdefg";
  long host[8], device[8];
  loose_int sum = 0;
  compute(host, same);
#pragma omp target map(bytes) map(from: device)
  compute(device, bytes);
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < 100; i++) sum += i;
  int bad = memcmp(bytes, same, 8) != 0 || sum != 4950;
  for (int i = 0; i < 8; i++)
    if (host[i] != device[i]) bad = printf("%d: %ld on the host, %ld on the device\n", i, host[i], device[i]);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
