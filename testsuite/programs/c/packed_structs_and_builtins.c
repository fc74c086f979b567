/* Misaligned members of packed structs, static data that points to compound literals, and GCC's atomic builtins. */
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
struct point { double x, y; };
struct __attribute__((packed)) record { char tag; double value; short counts[3]; struct point at; int *link; };
#pragma pack(push, 2)
struct pair { char first; long second; };
#pragma pack(pop)
struct partly { char tag; int loose __attribute__((packed)); long firm; };

#pragma omp declare target
static struct point *origin = &(struct point){ 3, 4 };
static const int *primes = (int[]){ 2, 3, 5 };
#pragma omp end declare target

int main(void)
{
  struct record records[9];
  struct pair pairs[9];
  struct partly partly[9] = { { 0 } };
  unsigned tickets = 0, bits = 0;
#pragma omp target teams distribute parallel for map(from: records, pairs) map(tickets, bits)
  for (int i = 0; i < 9; i++) {
    struct record own = { 'a', 0.5 * i, { 1, 2, i }, { 1, 2 } };
    own.at = *origin;
    own.at.y += own.counts[2]++ * primes[2];
    records[i] = own;
    records[i].value *= records[i].at.x;
    pairs[i].second = sizeof(struct record) + 100 * sizeof(struct pair);
#pragma omp atomic
    partly[i / 3].loose += i;
    partly[i].firm = __sync_fetch_and_add(&tickets, 2) < 18;
    __atomic_fetch_or(&bits, 1 << i, __ATOMIC_RELAXED);
  }
  for (int i = 0; i < 9; i++) {
    CHECK(records[i].value == 1.5 * i && records[i].counts[2] == i + 1 && records[i].at.y == 4 + 5 * i);
    CHECK(pairs[i].second == 1039 && partly[i].firm == 1);
  }
  CHECK(partly[2].loose == 21 && tickets == 18 && bits == 511);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
