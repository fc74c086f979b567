// References, namespaces, casts, `auto` and plain structs mean in a region what they mean to g++.
#include <cstddef>
#include <cstdint>

#include "check.h"

constexpr int size = 1'000 / 250;
constexpr int square(int x) { return x * x; }
constexpr int computed = square(size);
const double table[] = {0.5, 1.5, 2.5};
using Real = float;
using Row = Real[size];

namespace outer {
const int level = 1;
int depth() { return level; }
namespace inner {
const int level = 2;
int depth() { return level * 10 + outer::depth(); }
struct Cell;
} // namespace inner
inline namespace v2 {
typedef short Small;
}
} // namespace outer

namespace outer::inner {
struct Cell {
  static constexpr int sides = 6;
  enum Kind { fluid = 3, wall };
  using Count = std::uint16_t;
  struct Corner {
    float at = 0.25f;
  } corners[2];
  Count count{7};
  Kind kind = wall;
  double weight;
  void print() const { std::printf("%d\n", count); }
};
int later(int);
} // namespace outer::inner
int outer::inner::later(int x) { return x + level; }

namespace short_name = outer::inner;
namespace {
int hidden(int x) noexcept { return x + 100; }
struct Empty {};
} // namespace

void twice(double &x) { x *= 2; }
double &element(double (&all)[3], int index) { return all[index]; }
void advance(const double *&at) { at++; }
auto half(const double &x) -> double { return x / 2; }

static void compute(Record &record, int one) {
  double all[3] = {1, 2, 3}, &middle = all[one];
  twice(middle), element(all, 0) += 5, ++element(all, 2);
  NOTE(all[0]), NOTE(all[1]), NOTE(all[2]), NOTE(half(one)), NOTE(half(middle));
  const double *at = table;
  advance(at);
  NOTE(*at);
  (one ? all[0] : all[1]) = 9;
  const double &chosen = one > 5 ? all[0] : all[2], &copy = one;
  all[2] = 11, one++;
  NOTE(all[0]), NOTE(chosen), NOTE(copy);
  int i = 0, slots[3] = {};
  slots[i++] = i + 5;
  (i += 1) *= 3;
  NOTE(slots[0]), NOTE(i), NOTE(i >> 1), NOTE(sizeof('a')), NOTE(sizeof(i < 2)), NOTE(sizeof(Empty));

  auto whole = 7 / 2;
  auto single = Real(1) / 3;
  auto &alias = whole;
  auto *pointer = &all[1];
  auto &&forwarded = whole;
  const auto wide{std::size_t(1) << 40};
  decltype(alias) again = whole;
  decltype(whole + single) mixed = 0.5;
  alias++, forwarded++, again++;
  NOTE(whole), NOTE(sizeof single), NOTE(*pointer), NOTE(wide), NOTE(sizeof mixed), NOTE(sizeof(Row));

  NOTE(static_cast<int>(-2.7)), NOTE((double(one) / 4)), NOTE(int()), NOTE(unsigned(-1)), NOTE(bool(0.1)), NOTE(long{3});
  NOTE(*reinterpret_cast<unsigned char *>(&whole)), NOTE(reinterpret_cast<unsigned &>(whole)), NOTE(pointer != nullptr);
  const_cast<double &>(chosen) = 12;
  NOTE(all[2]), NOTE(not one or (one bitand 2)), NOTE(computed), NOTE(square(one)), NOTE(alignof(double));

  NOTE(outer::depth()), NOTE(short_name::depth()), NOTE(::hidden(one)), NOTE(sizeof(outer::Small));
  {
    using namespace outer::inner;
    using outer::level;
    Cell cell, given{{}, 1}, cells[2];
    NOTE(level), NOTE(later(1)), NOTE(cell.count), NOTE(cell.kind), NOTE(cell.corners[1].at), NOTE(Cell::sides);
    NOTE(given.count), NOTE(given.weight), NOTE(given.corners[0].at), NOTE(cells[1].kind), NOTE(sizeof(Cell::Count));
    given = {};
    Cell same{given};
    NOTE(same.count), NOTE(Cell().kind == Cell::wall), NOTE(Cell::Corner{2}.at);
  }
  if constexpr (size == 4) NOTE(1);
}

int main(int argc, char **) { return compare(argc); }
