// A bit-field of an enum with no negative value is unsigned, though the enum is promoted to `int`.
#include "check.h"

enum Side { north, east, south, west };
enum Slope { down = -1, level, up };
enum class Kind : unsigned char { plain, odd = 3 };
struct Cell { Side side : 2; Slope slope : 2; Kind kind : 2; };

static void compute(Record &record, int one) {
  Cell cell = {Side(3 * one), down, Kind::odd};
  NOTE(cell.side);
  NOTE(cell.side == west);
  NOTE(cell.side - 4);
  NOTE(cell.slope);
  NOTE(cell.kind == Kind::odd);
}

int main(int argc, char **) { return compare(argc); }
