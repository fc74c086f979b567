/* Every reduction, on mapped variables, and the routines for groups. */
#include <complex.h>
#include <omp.h>
#include <ompx.h>
#include <stdint.h>
#include <stdio.h>

enum { N = 37 };
static int failures;
#define CHECK(condition) ((condition) || (failures++, printf("FAIL: line %d: %s\n", __LINE__, #condition)))

static int value(int member, int i) { return (i * 7 + member * i * i + member * 3) % 9 - 4; }

#define DEFINE_TEST(NAME, T, VALUE, COMBINE) \
  static void NAME(ompx_group_t group, ompx_type_t type, ompx_op_t op) { \
    T data[N], want[N]; \
    for (int m = 0; m < ompx_group_size(group); m++) { \
      for (int i = 0; i < N; i++) { \
        T a = m ? want[i] : 0, b = data[i] = VALUE; \
        want[i] = m ? (COMBINE) : b; \
      } \
      _Pragma("omp target enter data map(to: data) device(ompx_group_device(group, m))") \
    } \
    ompx_allreduce(data, data, N, type, op, group); \
    for (int m = 0; m < ompx_group_size(group); m++) { \
      _Pragma("omp target exit data map(from: data) device(ompx_group_device(group, m))") \
      int wrong = 0; \
      for (int i = 0; i < N; i++) wrong += data[i] != want[i]; \
      if (wrong) failures++, printf("FAIL: %s, operator %d, member %d\n", #T, op, m); \
    } \
  }
#define ARITHMETIC op == ompx_sum ? a + b : a * b
#define ORDERED op == ompx_min ? (a < b ? a : b) : op == ompx_max ? (a > b ? a : b) : ARITHMETIC
#define INTEGER \
  op == ompx_band ? a & b : op == ompx_bor ? a | b : op == ompx_bxor ? a ^ b : op == ompx_land ? a && b \
  : op == ompx_lor ? a || b : op == ompx_lxor ? !a != !b : op == ompx_prod ? (int64_t)((uint64_t)a * b) : ORDERED

DEFINE_TEST(int8, int8_t, value(m, i), INTEGER)
DEFINE_TEST(uint8, uint8_t, value(m, i), INTEGER)
DEFINE_TEST(int16, int16_t, value(m, i), INTEGER)
DEFINE_TEST(uint16, uint16_t, value(m, i), INTEGER)
DEFINE_TEST(int32, int32_t, value(m, i), INTEGER)
DEFINE_TEST(uint32, uint32_t, value(m, i), INTEGER)
DEFINE_TEST(int64, int64_t, value(m, i), INTEGER)
DEFINE_TEST(uint64, uint64_t, value(m, i), INTEGER)
DEFINE_TEST(real32, float, value(m, i), ORDERED)
DEFINE_TEST(real64, double, value(m, i), ORDERED)
DEFINE_TEST(complex32, float complex, value(m, i) + value(m, i + 1) * I, ARITHMETIC)
DEFINE_TEST(complex64, double complex, value(m, i) + value(m, i + 1) * I, ARITHMETIC)

int main(void) {
  ompx_group_t all = ompx_group_all();
  int size = ompx_group_size(all), colors[size];
  CHECK(size == omp_get_num_devices());
  void (*tests[])(ompx_group_t, ompx_type_t, ompx_op_t) = {int8,  uint8,  int16,  uint16, int32,     uint32,
                                                           int64, uint64, real32, real64, complex32, complex64};
  for (int type = ompx_int8; type <= ompx_double_complex; type++) {
    int last = type < ompx_float ? ompx_lxor : type <= ompx_double ? ompx_max : ompx_prod;
    for (int op = ompx_sum; op <= last; op++) tests[type - ompx_int8](all, type, op);
  }

  for (int m = 0; m < size; m++) colors[m] = m % 2;
  ompx_group_t even = ompx_group_split(all, colors, 0), odd = ompx_group_split(all, colors, 1);
  ompx_group_t both = ompx_group_merge(odd, all);
  CHECK(ompx_group_size(even) == (size + 1) / 2 && ompx_group_size(odd) == size / 2 && ompx_group_size(both) == size);
  CHECK(ompx_group_split(all, colors, 2) == ompx_group_null);
  for (int m = 0; m < size; m++) CHECK(ompx_group_device(both, m) == (m < size / 2 ? 2 * m + 1 : 2 * (m - size / 2)));
  /* Groups with no device in common work at the same time, and so do those with some. */
#pragma omp parallel for num_threads(3)
  for (int which = 0; which < 3; which++) {
    ompx_group_t group = which == 0 ? even : which == 1 ? odd : both;
    if (group != ompx_group_null) real64(group, ompx_double, ompx_sum);
  }
  ompx_group_free(even);
  ompx_group_free(odd);
  ompx_group_free(both);
  ompx_group_free(all);
  if (!failures) puts("PASS");
  return failures != 0;
}
