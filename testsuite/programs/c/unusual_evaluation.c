/* Which lengths are evaluated, initializers that override others, and arithmetic on wide bit-fields. */
#include <stdio.h>

struct wide { unsigned long low : 40; long minus : 40; unsigned long odd : 33; };
union word { int whole; char bytes[4]; struct { short first, second; } halves; };
struct pair { int first, second; };

static int after_lengths(int n, int m, int rows[n++][m++]) { return 100 * n + m + 1000 * sizeof *rows; }

static int compute(long *out, int n)
{
  long *start = out;
  int table[3][n], (*row)[n] = table, i = 0;
  *out++ = after_lengths(n, n, table);
  *out++ = sizeof row[i++];
  *out++ = sizeof(row + i++);
  *out++ = _Generic(row + i++, default: 1);
  __auto_type next = row++;
  *out++ = i + 10 * (row - next) + 100 * (next - table);

  union word byte = { .whole = -1, .bytes[0] = n }, both = { .halves.first = 1, .halves.second = n };
  union word again = { .bytes[3] = 1, .halves.first = 2, .bytes[1] = n };
  *out++ = byte.bytes[1];
  *out++ = both.whole;
  *out++ = again.whole;

  struct wide w = { 0xffffffffff, -5, n - 2 };
  *out++ = w.low + 1;
  *out++ = w.low + 1L;
  *out++ = w.low + w.odd;
  *out++ = w.low * w.low;
  *out++ = w.low << 4;
  *out++ = -w.odd;
  *out++ = ~w.odd;
  *out++ = (w.odd - 2) >> 1;
  *out++ = w.minus * 2;
  *out++ = w.minus + w.odd;
  *out++ = w.low == -1;
  *out++ = n > 9 ? w.odd : -1;
  *out++ = ++w.low;
  return out - start;
}

int main(int argc, char **argv)
{
  long host[32], device[32];
  int count = compute(host, argc + 2), kept;
#pragma omp target map(from: device, kept)
  {
    compute(device, argc + 2);
    /* The standard keeps the rest of a member that is overridden in part, though gcc clears it. */
    struct pair given = { 1, 42 };
    struct { struct pair inner; } outer = { .inner = given, .inner.first = 2 };
    kept = outer.inner.first + outer.inner.second;
  }
  int bad = kept != 44;
  for (int i = 0; i < count; i++)
    if (host[i] != device[i]) bad = printf("%d: %ld on the host, %ld on the device\n", i, host[i], device[i]);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
