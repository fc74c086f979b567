// Reads triples of words, and writes their results.
#include <stdio.h>
#include "scalar.h"

int main() {
  u64 in[3], out[4096];
  while (fread(in, sizeof in, 1, stdin)) fwrite(out, sizeof *out, evaluate(in[0], in[1], in[2], out) - out, stdout);
}
