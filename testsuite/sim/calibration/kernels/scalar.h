// Expressions whose results C and IEEE 754 fix, so that the host's compiler is the reference.
#include "portable.h"

template <class To, class From> static DEVICE To pun(From from) {
  union { From from; To to; } both = {from};
  return both.to;
}
template <class T> static DEVICE u64 bits(T value) { return (u64)value; }
static DEVICE u64 bits(double value) { return value != value ? ~0ull : pun<u64>(value); }
static DEVICE u64 bits(float value) { return value != value ? ~0ull : pun<u32>(value); }

// Each result is stored with its line, which names it if it is wrong.
#define CHECK(...) (*out++ = __LINE__, *out++ = bits(__VA_ARGS__))

template <class T, class U> static DEVICE u64 *integers(T a, T b, T c, u64 *out) {
  const int width = 8 * sizeof(T), shift = b & (width - 1);
  const u64 x = (U)a, y = (U)b, z = (U)c;
  CHECK((T)(x + y));
  CHECK((T)(x - y - 77));
  CHECK((T)(x * y));
  CHECK((T)(x * y + z));
  CHECK((T)(x * 8 + z));
  CHECK((T)(x + y + z));
  CHECK((T)(b == 0 || b == (T)-1 ? 0 : a / b));
  CHECK((T)(b == 0 || b == (T)-1 ? 0 : a % b));
  CHECK((T)(a / 7 + a % 10));
  CHECK((T)(x << shift));
  CHECK((T)(a >> shift));
  CHECK((T)(x << shift | x >> (-shift & (width - 1))));
  CHECK((T)((a & b) | (~a & c)));
  CHECK((T)(a | b | c));
  CHECK((T)(~(a ^ b) & ~c));
  CHECK((T)((a | ~b) ^ ~(a & c) ^ ~(b | c)));
  CHECK((T)((x ^ y) + z));
  CHECK((T)(a >> 3 & 15));
  CHECK((T)(x << 2) >> 4);
  CHECK((T)(x & ((1ull << shift) - 1)));
  CHECK((T)(x | 1ull << shift));
  CHECK(a < b ? a : b);
  CHECK((a > b ? a : b) > c ? (a > b ? a : b) : c);
  CHECK(a < 3 ? 3 : a > 100 ? 100 : a);
  CHECK((T)(a < 0 ? 0 - x : x));
  CHECK((T)(a > b ? x - y : 0));
  CHECK((a < b) + 2 * (a <= c) + 4 * (b == c) + 8 * (a != c) + 16 * (b >= 100) + 32 * (c > -5));
  CHECK((float)a);
  CHECK((double)a);
  return out;
}

template <class T> static DEVICE u64 *reals(T a, T b, T c, u64 *out) {
  CHECK(a + b);
  CHECK(a - (T)0.5);
  CHECK(-a * b);
  CHECK(a * (T)3.7 + (T)4);
  CHECK(a / b);
  CHECK(1 / a);
  CHECK(a < b ? a : c);
  CHECK((a < b) + 2 * (a <= c) + 4 * (b == c) + 8 * (a != c) + 16 * !(b >= c) + 32 * !(a > b) + 64 * (a < b || a > b));
  CHECK((float)a);
  CHECK((double)a);
  CHECK(a > -2e9 && a < 2e9 ? (i32)a : 0);
  CHECK(a > 0 && a < 4e9 ? (u32)a : 0);
  CHECK(a > -9e18 && a < 9e18 ? (i64)a : 0);
  CHECK(a > 0 && a < 1.8e19 ? (u64)a : 0);
  CHECK(a > -3e4 && a < 3e4 ? (i16)a : 0);
  return out;
}

#define LIBRARY(f, a, b, c) \
  CHECK(MATH(sqrt##f)(a)), CHECK(MATH(fma##f)(a, b, c)), CHECK(MATH(fma##f)(-a, (decltype(a))2, MATH(fabs##f)(c))), \
  CHECK(MATH(floor##f)(a)), CHECK(MATH(ceil##f)(a)), CHECK(MATH(trunc##f)(a)), CHECK(MATH(rint##f)(a)), \
  CHECK(MATH(round##f)(a)), CHECK(b == b ? MATH(copysign##f)(a, b) : 0), CHECK(MATH(ldexp##f)(a, (i8)z * 3)), \
  CHECK(MATH(fmin##f)(a + 1, b + 1)), CHECK(MATH(fmax##f)(a + 1, b + 1)), CHECK(!!MATH(isinf)(a)), CHECK(!!MATH(isfinite)(a))

// Gives the end of what it wrote.
static DEVICE u64 *evaluate(u64 x, u64 y, u64 z, u64 *out) {
  out = integers<i8, u8>(x, y, z, out);
  out = integers<u8, u8>(x >> 8, y >> 16, z >> 24, out);
  out = integers<i16, u16>(x >> 16, y, z, out);
  out = integers<u16, u16>(x, y >> 16, z, out);
  out = integers<i32, u32>(x, y, z, out);
  out = integers<u32, u32>(x, y, z, out);
  out = integers<i64, u64>(x, y, z, out);
  out = integers<u64, u64>(x, y, z, out);
  CHECK(popcount(x));
  CHECK(x ? leading_zeros(x) : 64);
  CHECK(find_first(x));
  CHECK(high_product(x, y));
  CHECK((i64)(i32)x * (i32)y + z);
  CHECK((u64)(u32)x * (u32)y + z);
  CHECK((x & 0xffffff) * (y & 0xffffff));
  CHECK((u32)x << 24 | ((u32)x & 0xff00) << 8 | ((u32)y >> 8 & 0xff00) | (u32)y >> 24);
  const i32 s = x, t = y;
  CHECK((u32)((i8)s * (i8)t + (i8)(s >> 8) * (i8)(t >> 8) + (i8)(s >> 16) * (i8)(t >> 16) + (s >> 24) * (t >> 24)) + (u32)z);
  CHECK((u32)(u8)s * (u8)t + (u8)(s >> 8) * (u8)(t >> 8) + (u8)(s >> 16) * (u8)(t >> 16) + (u8)(s >> 24) * (u8)(t >> 24) + (u32)z);
  CHECK((i16)((i64)x < -32768 ? -32768 : (i64)x > 32767 ? 32767 : x));
  float a = pun<float>((u32)(x >> 32)), b = pun<float>((u32)(y >> 32)), c = pun<float>((u32)(z >> 32));
  double p = pun<double>(x), q = pun<double>(y), r = pun<double>(z);
  out = reals(a, b, c, out);
  out = reals(p, q, r, out);
  LIBRARY(f, a, b, c);
  LIBRARY(, p, q, r);
  return out;
}
