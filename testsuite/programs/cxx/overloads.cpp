// A call reaches the overload that g++ picks.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "check.h"

enum Plain { red, green };
enum Small : unsigned char { tiny };
enum class Side { left, right };

int pick(int) { return 1; }
int pick(long) { return 2; }
int pick(double) { return 3; }
int pick(bool) { return 4; }
int pick(char) { return 5; }
int pick(unsigned) { return 6; }
int pick(const char *) { return 7; }
int pick(double *) { return 8; }
int pick(const double *) { return 9; }
int pick(void *) { return 10; }
int pick(Side) { return 11; }
int pick(unsigned char) { return 12; }
int pick(long long) { return 13; }
int pick(unsigned long) { return 14; }

int bind(int &) { return 1; }
int bind(const int &) { return 2; }
int bind(int &&) { return 3; }

int null(int) { return 1; }
int null(float *) { return 2; }

int defaults(int a, int b = 2 * 3, const double &c = 0.5, int *p = nullptr) { return a + b + 2 * c + (p != nullptr); }

struct Counted {
  int count;
};
Counted counted(int count) { return {count}; }
int &step(int &steps) { return ++steps; }
// Six of these take too long if each level is read twice.
#define DEEP(x) max(2, max(3, max(4, max(5, max(6, x)))))
#define BRACED(x) Counted{Counted{Counted{Counted{Counted{x}}}}}.count

int early(double) { return 1; }
int before(int x) { return early(x); }
int early(int) { return 2; }

namespace geo {
struct Vec {
  double x, y;
};
double dot(const Vec &a, const Vec &b) { return a.x * b.x + a.y * b.y; }
Vec operator+(const Vec &a, const Vec &b) { return {a.x + b.x, a.y + b.y}; }
Vec operator-(Vec a) { return Vec{-a.x, -a.y}; }
Vec operator*(double s, const Vec &a) { return {s * a.x, s * a.y}; }
Vec &operator+=(Vec &a, const Vec &b) { return a = a + b; }
bool operator==(const Vec &a, const Vec &b) { return a.x == b.x and a.y == b.y; }
double max(const Vec &a) { return std::max(a.x, a.y); }
int pick(Vec) { return 20; }
} // namespace geo

enum Flags { none = 0, first = 1, second = 2 };
Flags operator|(Flags a, Flags b) { return Flags(int(a) + int(b) + 4); }
Side &operator++(Side &side) { return side = Side::right; }

static void compute(Record &record, int one) {
  short narrow = one;
  double real = one;
  const double fixed = 2;
  const int constant = 3;
  NOTE(pick(one)), NOTE(pick(narrow)), NOTE(pick(1L)), NOTE(pick(1.f)), NOTE(pick(one > 0)), NOTE(pick('a'));
  NOTE(pick(!one)), NOTE(pick(one && one)), NOTE(pick('a' + 0)), NOTE(pick(one ? 'a' : 'b')), NOTE(pick(1u));
  NOTE(pick("text")), NOTE(pick(&real)), NOTE(pick(&fixed)), NOTE(pick(&one)), NOTE(pick(Side::left));
  NOTE(pick(green)), NOTE(pick(tiny)), NOTE(pick(1LL)), NOTE(pick(sizeof one)), NOTE(pick(std::int64_t{1}));
  NOTE(pick(std::uint8_t(one))), NOTE(pick(&real - &real)), NOTE(pick(true + true)), NOTE(red - 1 < 0);
  NOTE(bind(one)), NOTE(bind(constant)), NOTE(bind(one + 1)), NOTE(bind(narrow)), NOTE(bind(one ? one : one));
  NOTE(null(0)), NOTE(null(nullptr));
  NOTE(defaults(1)), NOTE(defaults(1, 1)), NOTE(defaults(1, 1, 4, &one));
  NOTE(before(one)), NOTE(early(one));

  geo::Vec a{1, 2}, b = {3, real};
  NOTE(dot(a + b, -a)), NOTE(pick(a)), NOTE(max(2 * b)), NOTE((a += b).y), NOTE(a.x), NOTE(a == b);
  using std::max;
  NOTE(max(a)), NOTE(max(one, 7)), NOTE(std::max({one, 9, 3})), NOTE(std::min({2.5, real}));
  NOTE(DEEP(DEEP(DEEP(DEEP(DEEP(DEEP(one)))))));
  NOTE(BRACED(BRACED(BRACED(BRACED(BRACED(BRACED(one)))))));
  NOTE(bind(counted(one).count)), NOTE(bind(Counted{one}.count)), NOTE(pick(one ? &real : &fixed));
  int steps = 0;
  NOTE(defaults(step(steps), step(steps)));
  Side side = Side::left;
  NOTE(first | second), NOTE(first | 2), NOTE(static_cast<int>(++side));
}

int main(int argc, char **) { return compare(argc); }
