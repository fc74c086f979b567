// Each kernel has a planted fault, or has one for some arguments.
#include "portable.h"

KERNEL store(u64 *at, u64 value) { at[INDEX] = value; }

KERNEL add_atomically(u64 *at) { atomic_add(at, 1ull); }

KERNEL take_tickets(u64 *out) { out[1 + atomic_add(out, 1ull)] = BLOCK; }

KERNEL shared_at(u64 *out, u64 index) {
  SHARED u64 tile[16];
  *out = ((volatile u64 *)tile)[index];
}

KERNEL local_at(u64 *out, u64 index) {
  volatile u64 array[16];
  array[index] = 5;
  *out = array[index];
}

CALLED u64 read_through(const u64 *pointer) { return *pointer; }

// On hardware, each thread would silently read its own variable.
KERNEL share_local_address(u64 *out) {
  SHARED u64 *published;
  u64 own = THREAD;
  if (THREAD == 0) published = &own;
  barrier();
  out[THREAD] = read_through(published);
}

// The threads from `split` up go to another barrier.
KERNEL two_barriers(volatile u64 *out, u64 split) {
  if (THREAD < split) {
    out[0] = 1, barrier(), atomic_add((u64 *)out + 1, 1ull);
  } else {
    atomic_or((u64 *)out + 2, 4ull), barrier(), out[3] = 9;
  }
}

// Bit 0 of `barriers` keeps the one before the reads, and bit 1 the one after.
KERNEL reverse_twice(u64 *out, u64 barriers) {
  SHARED u64 tile[128];
  u64 value = THREAD;
#pragma unroll 1
  for (u32 round = 0; round < 2; round++) {
    tile[THREAD] = value;
    if (barriers & 1) barrier();
    value = tile[THREADS - 1 - THREAD] + 1000;
    if (barriers & 2) barrier();
  }
  out[THREAD] = value;
}

CALLED u64 descend(u64 depth, volatile u64 *above) {
  volatile u64 here = *above + 1;
  return depth ? descend(depth - 1, &here) + here % 2 : 0;
}

KERNEL recurse(u64 *out, u64 depth) { *out = descend(depth, out); }

KERNEL give_up() { trap(); }
