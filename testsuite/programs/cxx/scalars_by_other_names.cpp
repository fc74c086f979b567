// ompc-test: flags -fopenacc
// `kernels` gives the serial result where a scalar is also reached through a pointer.
#include <cstdio>

const int length = 2000;
static int failures;

static void expect(bool holds, int line) {
  if (!holds) std::printf("FAIL at line %d\n", line), failures++;
}
#define EXPECT(condition) expect(condition, __LINE__)

static void scale(double *a, const double &factor) {
#pragma acc kernels copy(a[0 : length])
  for (int i = 0; i < length; i++) a[i] *= factor;
}

static void add_up(const long *a, long &sum) {
#pragma acc kernels
  for (int i = 0; i < length; i++) sum += a[i];
}

static void clear(int *a, const int &count) {
#pragma acc kernels copy(a[0 : length])
  for (int i = 0; i < count; i++) a[i] = 0;
}

static void clear_then_fill(int *a, const int &rounds) {
#pragma acc kernels copy(a[0 : length])
  {
#pragma acc loop independent
    for (int i = 0; i < length; i++) a[i] = 3;
    for (int round = 0; round < rounds; round++) {
#pragma acc loop independent
      for (int i = 1; i < length; i++) a[i] += 1;
    }
  }
}

#pragma acc routine seq
static void bump(long *counter) { *counter += 1; }

struct Grid {
  double step, u[length], v[length];
};

static void member_and_its_owner() {
  static Grid grid;
  grid.step = 0.5;
  const double &step = grid.step;
#pragma acc kernels
  {
#pragma acc loop independent
    for (int i = 0; i < length; i++) grid.v[i] = step;
#pragma acc loop independent
    for (int i = 0; i < length; i++) grid.u[i] = grid.v[i] + 1;
  }
  EXPECT(grid.u[length - 1] == 1.5);
}

static double reals[length];
static long longs[length];
static int ints[length];

int main() {
  for (double &it : reals) it = 2;
  scale(reals, reals[0]);
  EXPECT(reals[0] == 4 && reals[1] == 8 && reals[length - 1] == 8);
  static const double half = 0.5; // Read-only memory, which a copy back would fault on.
  scale(reals, half);
  EXPECT(reals[0] == 2 && reals[length - 1] == 4);

  for (long &it : longs) it = 1;
#pragma acc data copy(longs)
  add_up(longs, longs[length - 1]);
  EXPECT(longs[length - 1] == 2 * length);

  for (int &it : ints) it = length;
  clear(ints, ints[9]);
  EXPECT(ints[9] == 0 && ints[10] == length && ints[length - 1] == length);
  clear_then_fill(ints, ints[0]);
  EXPECT(ints[0] == 3 && ints[length - 1] == 6);

  long count = 0, seen = 0, *pointer = &count;
#pragma acc kernels
  {
    *pointer = 3;
    seen = count;
  }
  EXPECT(seen == 3 && count == 3);
  long *__restrict__ out = longs;
#pragma acc kernels copy(out[0 : length])
  for (int i = 0; i < length; i++) {
    count += 1;
    out[i] = *pointer;
  }
  EXPECT(count == length + 3 && longs[0] == 4 && longs[length - 1] == length + 3);

#pragma acc kernels
  for (int i = 0; i < length; i++) {
    bump(pointer);
    longs[i] = count;
  }
  EXPECT(longs[0] == length + 4 && longs[length - 1] == count);

  struct {
    long *counter, *row;
  } both = {&count, longs};
  count = 0;
#pragma acc data copy(both)
#pragma acc kernels copy(both.counter[0 : 1], both.row[0 : length])
  for (int i = 0; i < length; i++) {
    *both.counter += 1;
    both.row[i] = count;
  }
  EXPECT(count == length && longs[0] == 1 && longs[length - 1] == length);
  member_and_its_owner();

  if (!failures) std::puts("PASS");
  return failures;
}
