#include "scalar.h"

KERNEL each_thread(const u64 *in, u64 *out, u64 words) {
  evaluate(in[3 * INDEX], in[3 * INDEX + 1], in[3 * INDEX + 2], out + words * INDEX);
}

// The operands are the same in every lane, so on AMD this uses the scalar unit.
KERNEL each_block(const u64 *__restrict__ in, u64 *__restrict__ out, u64 words) {
  evaluate(in[3 * BLOCK], in[3 * BLOCK + 1], in[3 * BLOCK + 2], out + words * BLOCK);
}
