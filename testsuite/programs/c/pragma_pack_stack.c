// ompc-test: flags -Wno-pragmas
/* `#pragma pack` and lists of attributes, in structs that a region reaches only through a cast. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)
#pragma pack(push, outer, 1)
#pragma pack(push, 2)
#pragma pack(pop, 4)
struct two { char tag; double value; };
#pragma pack(pop, outer)
struct eight { char tag; double value; };
#pragma pack(4)
#pragma pack(pop)
struct four { char tag; double value; };
#pragma pack()
struct __attribute__((aligned(8), packed)) listed { char tag; int value; char last; };
#define OFFSETS { __builtin_offsetof(struct two, value), __builtin_offsetof(struct eight, value), \
  __builtin_offsetof(struct four, value), __builtin_offsetof(struct listed, last), sizeof(struct listed) }

int main(void)
{
  long host[] = OFFSETS, device[5];
#pragma omp target map(from: device)
  for (int i = 0; i < 5; i++) device[i] = (long[])OFFSETS[i];
  for (int i = 0; i < 5; i++) CHECK(device[i] == host[i]);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
