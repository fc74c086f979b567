/* The kernels of the collectives that reduce. The driver adds them to each object that calls one. */
#include <ompx.h>
#include <stdint.h>

/* Integers are unsigned here, so that they wrap. Flipping their sign bits orders them as signed. */
#define INTEGERS(T) \
  static void combine_##T(int device, T *to, const T *left, const T *right, size_t count, int op, int is_signed) { \
    T flip = is_signed ? (T)1 << (8 * sizeof(T) - 1) : 0; \
    _Pragma("omp target teams distribute parallel for device(device) is_device_ptr(to, left, right)") \
    for (size_t i = 0; i < count; i++) { \
      T a = left[i], b = right[i]; \
      to[i] = op == ompx_sum ? (T)(a + b) \
            : op == ompx_prod ? (T)(1u * a * b) \
            : op == ompx_min ? ((b ^ flip) < (a ^ flip) ? b : a) \
            : op == ompx_max ? ((b ^ flip) > (a ^ flip) ? b : a) \
            : op == ompx_band ? (T)(a & b) \
            : op == ompx_bor ? (T)(a | b) \
            : op == ompx_bxor ? (T)(a ^ b) \
            : op == ompx_land ? (T)(a && b) \
            : op == ompx_lor ? (T)(a || b) \
            : (T)(!a != !b); \
    } \
  }

#define REALS(T) \
  static void combine_##T(int device, T *to, const T *left, const T *right, size_t count, int op) { \
    _Pragma("omp target teams distribute parallel for device(device) is_device_ptr(to, left, right)") \
    for (size_t i = 0; i < count; i++) { \
      T a = left[i], b = right[i]; \
      to[i] = op == ompx_sum ? a + b : op == ompx_prod ? a * b : (op == ompx_min ? b < a : b > a) ? b : a; \
    } \
  } \
  static void combine_complex_##T(int device, T *to, const T *left, const T *right, size_t count, int op) { \
    if (op == ompx_sum) { \
      combine_##T(device, to, left, right, 2 * count, op); \
      return; \
    } \
    _Pragma("omp target teams distribute parallel for device(device) is_device_ptr(to, left, right)") \
    for (size_t i = 0; i < count; i++) { \
      T a = left[2 * i], b = left[2 * i + 1], c = right[2 * i], d = right[2 * i + 1]; \
      to[2 * i] = a * c - b * d; \
      to[2 * i + 1] = a * d + b * c; \
    } \
  }

INTEGERS(uint8_t)
INTEGERS(uint16_t)
INTEGERS(uint32_t)
INTEGERS(uint64_t)
REALS(float)
REALS(double)

static void combine(int device, void *to, const void *left, const void *right, size_t count, int type, int op) {
  switch (type) {
  case ompx_int8: case ompx_uint8: combine_uint8_t(device, to, left, right, count, op, type == ompx_int8); break;
  case ompx_int16: case ompx_uint16: combine_uint16_t(device, to, left, right, count, op, type == ompx_int16); break;
  case ompx_int32: case ompx_uint32: combine_uint32_t(device, to, left, right, count, op, type == ompx_int32); break;
  case ompx_int64: case ompx_uint64: combine_uint64_t(device, to, left, right, count, op, type == ompx_int64); break;
  case ompx_float: combine_float(device, to, left, right, count, op); break;
  case ompx_double: combine_double(device, to, left, right, count, op); break;
  case ompx_float_complex: combine_complex_float(device, to, left, right, count, op); break;
  case ompx_double_complex: combine_complex_double(device, to, left, right, count, op); break;
  }
}

void ompc_install_reductions(__typeof__(combine) *);

__attribute__((constructor(101))) static void install(void) { ompc_install_reductions(combine); }
