// Kernels whose results the tests know.
#include "portable.h"

KERNEL positions(u64 *out) { atomic_add(out + POSITION % 7, (u64)POSITION); }

KERNEL triad(double *a, const double *b, const double *c, u64 stride) { a[INDEX * stride] = b[INDEX] + 3 * c[INDEX]; }

KERNEL shuffles(u64 *out) {
  int lane = THREAD % LANES, sum = THREAD, scan = lane, all = lane;
  for (int by = LANES / 2; by; by /= 2) sum += shuffle_down(sum, by), all += shuffle_xor(all, by);
  for (int by = 1; by < LANES; by *= 2) {
    int below = shuffle_up(scan, by);
    if (lane >= by) scan += below;
  }
  out[4 * THREAD] = shuffle(sum, 0);
  out[4 * THREAD + 1] = scan;
  out[4 * THREAD + 2] = all;
  out[4 * THREAD + 3] = ballot(lane % 3 == 0);
}

struct Totals { u64 sum, largest, ored; double real; i64 smallest; u32 count, xored; i32 low, high; float single; u32 by_cas; };

static DEVICE void accumulate(Totals *totals, u32 value) {
  atomic_add(&totals->sum, (u64)value << 24);
  atomic_max(&totals->largest, (u64)value << 40);
  atomic_or(&totals->ored, 1ull << value % 61);
  atomic_add(&totals->real, 0.5 * value);
  atomic_min(&totals->smallest, -(i64)value);
  atomic_add(&totals->count, 1u);
  atomic_xor(&totals->xored, value * value);
  atomic_min(&totals->low, 5 - (i32)value);
  atomic_max(&totals->high, (i32)value - 5);
  atomic_add(&totals->single, 0.25f);
  for (u32 seen = 0, was = 1; seen != was;) was = seen, seen = atomic_cas(&totals->by_cas, was, was + value + 1);
}

KERNEL global_atomics(Totals *totals) { accumulate(totals, INDEX); }

KERNEL shared_atomics(Totals *out) {
  SHARED Totals totals;
  if (THREAD == 0) totals = Totals{};
  barrier();
  accumulate(&totals, THREAD);
  barrier();
  if (THREAD == THREADS - 1) *out = totals;
}

// A tree in shared memory; the last block to finish adds up the others' sums.
KERNEL reduce(const u64 *in, u64 *out) {
  SHARED u64 tree[128];
  tree[THREAD] = in[INDEX];
  for (u32 half = 64; half; half /= 2) {
    barrier();
    if (THREAD < half) tree[THREAD] += tree[THREAD + half];
  }
  if (THREAD != 0) return;
  out[2 + BLOCK] = tree[0];
  fence();
  if (atomic_add(out + 1, 1ull) == BLOCKS - 1)
    for (u32 block = 0; block < BLOCKS; block++) out[0] += ((volatile u64 *)out)[2 + block];
}

// Plain updates of shared memory, in order because of a lock.
KERNEL locked(u64 *out) {
  SHARED u32 lock;
  SHARED u64 total;
  if (THREAD == 0) lock = total = 0;
  barrier();
#ifdef __NVCC__
  {
#else
  for (u32 turn = 0; turn < LANES; turn++, __builtin_amdgcn_wave_barrier()) if (THREAD % LANES == turn) {
#endif
    while (atomic_cas(&lock, 0u, 1u)) {}
    fence();
    total += THREAD;
    fence();
    atomic_exchange(&lock, 0u);
  }
  barrier();
  if (THREAD == 0) *out = total;
}

struct Mixed { u8 tag; i16 small; double real; u32 list[9]; };
DEVICE u32 squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
DEVICE u32 *middle = squares + 4;

CALLED u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
CALLED u32 twice(u32 n) { return 2 * n; }
CALLED void increment(u32 *anywhere) { ++*anywhere; }
CALLED Mixed advanced(Mixed mixed, u32 at) {
  mixed.tag += 200, mixed.small -= 7, mixed.real *= 1.5, mixed.list[at % 9] += 1000;
  return mixed;
}
DEVICE u32 (*functions[2])(u32) = {fibonacci, twice};

KERNEL calls(u64 *out) {
  SHARED u32 shared[96];
  u32 n = THREAD, local[16];
  for (u32 i = 0; i < 16; i++) local[i] = i * n;
  shared[n] = n;
  out += 6 * n;
  increment(local + n % 16), increment(shared + n), increment((u32 *)out);
  Mixed mixed = advanced(Mixed{100, -3, 2.0 * n, {1, 2, 3, 4, 5, 6, 7, 8, 9}}, n);
  out[1] = local[n % 16] + local[(n + 1) % 16] + shared[n];
  out[2] = functions[n % 2](n % 12);
  out[3] = mixed.tag + mixed.small + (u32)mixed.real + mixed.list[n % 9];
  out[4] = middle[(i32)(n % 8) - 4];
  u64 steps = 0;
  for (u64 value = n + 1; value != 1; steps++) value = value % 2 ? 3 * value + 1 : value / 2;
  out[5] = steps;
}

#ifdef __NVCC__
// NVIDIA's own library, which leans on approximate instructions and directed rounding.
KERNEL maths(const double *in, double *out) {
  double x = in[INDEX];
  float y = x;
  double results[] = {sin(x), cos(x), exp(x / 1e5), log(x), pow(x, 1.7), atan(x), cbrt(x), tanh(x), fmod(x, 1.3),
                      sinf(y), cosf(y), expf(y / 1e5f), logf(y), powf(y, 1.7f), atanf(y), cbrtf(y), tanhf(y), fmodf(y, 1.3f)};
  for (int i = 0; i < 18; i++) out[18 * INDEX + i] = results[i];
}
#endif
