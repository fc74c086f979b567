// A bit-field keeps its declared type until it is promoted, and a struct that goes by value is copied in its turn.
#include "check.h"

struct Fields { unsigned small : 3; long wide : 5; bool flag : 1; };
static int kind(int) { return 1; }
static int kind(unsigned) { return 2; }
static int kind(long) { return 3; }
static int kind(bool) { return 4; }

struct Count { int value; };
static int raise_by_ten(Count &count) { return count.value += 10; }
static int operator<<(Count count, int) { return count.value; }

static void compute(Record &record, int one) {
  Fields f = {1, 2, true};
  NOTE(kind(one ? f.small : f.small));
  NOTE(kind(one ? f.wide : f.wide));
  NOTE(kind(one ? f.flag : f.flag));
  NOTE(kind(f.small = 2));
  NOTE(kind(++f.small));
  NOTE(kind((one++, f.small)));
  NOTE(kind(+f.small));
  NOTE((f.small = 1) - 5);
  NOTE(f.small++ - 5);
  auto copy = (f.small = 1);
  NOTE(copy - 5);

  Count count = {one};
  NOTE(count << raise_by_ten(count));
}

int main(int argc, char **) { return compare(argc); }
