#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long state, checksum;

static void begin(unsigned long seed) { state = seed, checksum = 0; }

// From `low` to `low + span`, and often near either end or zero.
__attribute__((noinline)) static long draw(long low, unsigned long span) {
  state = state * 6364136223846793005ul + 1442695040888963407ul;
  unsigned long bits = state ^ state >> 29, near[] = {0, span / 2, span - 1, bits, bits, bits, bits, bits};
  bits = near[state >> 61] + (state >> 40 & 1);
  return low + (span == -1ul ? bits : bits % (span + 1));
}

__attribute__((noinline)) static void mix(unsigned long value) {
  checksum = (checksum ^ checksum >> 31) * 1099511628211ul + value;
}

__attribute__((noinline)) static void mix_real(double value) {
  union { double real; unsigned long bits; } both = {value == 0 ? 0 : value};
  mix(both.bits);
}

static void report(unsigned long seed) { printf("%lu %lu\n", seed, checksum), fflush(stdout); }
