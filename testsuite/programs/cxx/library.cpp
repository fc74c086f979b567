// The library's functions have the types, and so the results, that they have on the host.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <utility>

#include "check.h"

const double pi = 4 * std::atan(1.0);

struct Pair {
  int first;
  double second;
};

namespace unqualified {
using namespace std;
double norm(Pair pair) { return abs(pair.second) + sizeof(sqrt(1.f)) + max(pair.first, 2) + sizeof(size_t); }
} // namespace unqualified

static void compute(Record &record, int one) {
  float single = one / 3.f;
  double real = one / 3., other = -2.5;
  NOTE(sizeof std::sqrt(single)), NOTE(sizeof std::sqrt(one)), NOTE(sizeof sqrt(single)), NOTE(sizeof std::pow(single, 2));
  NOTE(sizeof std::pow(single, single)), NOTE(sizeof std::ldexp(single, 2)), NOTE(sizeof std::abs(short(1)));
  NOTE(std::exp(real)), NOTE(std::pow(real, 3)), NOTE(std::atan2(one, 2)), NOTE(std::fma(real, 2, 1)), NOTE(std::fmax(one, real));
  NOTE(std::lround(other)), NOTE(std::floor(other)), NOTE(std::hypot(3, 4)), NOTE(std::fdim(real, other)), NOTE(pi);
  NOTE(std::abs(other)), NOTE(abs(-one)), NOTE(std::abs(-5000000000L)), NOTE(std::fabs(-one));
  int exponent;
  NOTE(std::frexp(other, &exponent)), NOTE(exponent), NOTE(std::isnan(real)), NOTE(std::isfinite(single)), NOTE(std::signbit(other));

  NOTE(std::min(one, 0)), NOTE(std::max(real, other)), NOTE(std::max<long>(one, 2.9)), NOTE(std::min(1u, -1u));
  NOTE(std::clamp(other, -1., 1.)), NOTE(std::isnan(std::min(std::nan(""), real))), NOTE(std::max(real, std::nan("")));
  const double &least = std::min(real, other);
  other = 8;
  NOTE(least);
  Pair pairs[2] = {{1, 2}, {3, -4}};
  std::swap(real, other), std::swap(pairs[0], pairs[one]), std::swap(pairs[1].first, pairs[1].first);
  NOTE(real), NOTE(other), NOTE(pairs[0].first), NOTE(pairs[1].second), NOTE(unqualified::norm(pairs[0]));

  NOTE(std::numeric_limits<float>::max()), NOTE(std::numeric_limits<double>::epsilon()), NOTE(std::numeric_limits<int>::min());
  NOTE(std::numeric_limits<std::uint16_t>::max()), NOTE(std::numeric_limits<double>::lowest() / 1e300);
  NOTE(std::int8_t(200)), NOTE(uint32_t(-one)), NOTE(sizeof(std::ptrdiff_t)), NOTE(sizeof(std::int_fast16_t));
  std::memcpy(&pairs[1], pairs, sizeof *pairs);
  assert(pairs[1].first == 3);
}

int main(int argc, char **) { return compare(argc); }
