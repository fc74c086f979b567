# The C library functions that devices get as source. Nothing preprocesses this file, so the lexer drops this line.
# Each definition starts in the first column; builtins.rs has the functions that need no declaration.
typedef unsigned long size_t;
typedef double _Complex complex;
typedef float _Complex complexf;

size_t strlen(const char *s) { size_t n = 0; while (s[n]) n++; return n; }
int memcmp(const void *a, const void *b, size_t n) {
  const unsigned char *x = a, *y = b;
  for (size_t i = 0; i < n; i++) if (x[i] != y[i]) return x[i] - y[i];
  return 0;
}
int strncmp(const char *a, const char *b, size_t n) {
  for (; n && *a == *b; a++, b++, n--) if (!*a) return 0;
  return n ? (unsigned char)*a - (unsigned char)*b : 0;
}
int strcmp(const char *a, const char *b) { return strncmp(a, b, -1); }
char *strcpy(char *to, const char *from) { return memcpy(to, from, strlen(from) + 1); }
char *strcat(char *to, const char *from) { strcpy(to + strlen(to), from); return to; }
char *strncpy(char *to, const char *from, size_t n) {
  for (size_t i = 0; i < n; i++) to[i] = *from ? *from++ : 0;
  return to;
}
void *memchr(const void *s, int c, size_t n) {
  for (const unsigned char *p = s; n; p++, n--) if (*p == (unsigned char)c) return (void *)p;
  return 0;
}
char *strchr(const char *s, int c) { return memchr(s, c, strlen(s) + 1); }
char *strrchr(const char *s, int c) {
  for (size_t n = strlen(s) + 1; n--;) if (s[n] == (char)c) return (char *)s + n;
  return 0;
}
void *calloc(size_t count, size_t size) {
  void *block = size && count > (size_t)-1 / size ? 0 : malloc(count * size);
  return block ? memset(block, 0, count * size) : 0;
}
void *realloc(void *old, size_t size) {
  void *block = malloc(size);
  if (block && old) memcpy(block, old, size < malloc_usable_size(old) ? size : malloc_usable_size(old)), free(old);
  return block;
}

double frexp(double x, int *exponent) {
  *exponent = x != 0 && __builtin_isfinite(x) ? ilogb(x) + 1 : 0;
  return ldexp(x, -*exponent);
}
float frexpf(float x, int *exponent) { return frexp(x, exponent); }
double modf(double x, double *whole) { *whole = trunc(x); return copysign(__builtin_isinf(x) ? 0 : x - *whole, x); }
float modff(float x, float *whole) { *whole = truncf(x); return copysignf(__builtin_isinf(x) ? 0 : x - *whole, x); }
double logb(double x) { return x == 0 ? -__builtin_inf() : __builtin_isfinite(x) ? ilogb(x) : x * x; }
float logbf(float x) { return logb(x); }
double scalbln(double x, long n) { return ldexp(x, n > 9999 ? 9999 : n < -9999 ? -9999 : n); }
float scalblnf(float x, long n) { return scalbln(x, n); }
double remquo(double x, double y, int *quotient) {
  double rest = remainder(x, y), near = fmod(fabs(x), 8 * fabs(y));
  int low = rest == rest ? rint(near / fabs(y) - (__builtin_signbit(x) ? -rest : rest) / fabs(y)) : 0;
  *quotient = !__builtin_signbit(x) == !__builtin_signbit(y) ? low : -low;
  return rest;
}
float remquof(float x, float y, int *quotient) { return remquo(x, y, quotient); }
struct division { int quot, rem; };
struct long_division { long quot, rem; };
struct division div(int a, int b) { return (struct division){ a / b, a % b }; }
struct long_division ldiv(long a, long b) { return (struct long_division){ a / b, a % b }; }
struct long_division lldiv(long a, long b) { return ldiv(a, b); }
void sincos(double x, double *s, double *c) { *s = sin(x); *c = cos(x); }
void sincosf(float x, float *s, float *c) { *s = sinf(x); *c = cosf(x); }

static complex make(double re, double im) { return __builtin_complex(re, im); }
static complex times_i(complex z) { return make(-cimag(z), creal(z)); }
complex cexp(complex z) { double r = exp(creal(z)); return make(r * cos(cimag(z)), cimag(z) == 0 ? cimag(z) : r * sin(cimag(z))); }
complex cproj(complex z) { return __builtin_isinf(creal(z)) || __builtin_isinf(cimag(z)) ? make(__builtin_inf(), copysign(0, cimag(z))) : z; }
complex clog(complex z) { return make(log(cabs(z)), carg(z)); }
complex csqrt(complex z) {
  if (z == 0) return make(0, cimag(z));
  double root = sqrt(0.5 * fabs(creal(z)) + 0.5 * cabs(z)), other = 0.5 * fabs(cimag(z)) / root;
  return creal(z) >= 0 ? make(root, copysign(other, cimag(z))) : make(other, copysign(root, cimag(z)));
}
complex cpow(complex z, complex w) { return z == 0 ? (w == 0) : cexp(w * clog(z)); }
complex csinh(complex z) { return make(sinh(creal(z)) * cos(cimag(z)), cosh(creal(z)) * sin(cimag(z))); }
complex ccosh(complex z) { return make(cosh(creal(z)) * cos(cimag(z)), sinh(creal(z)) * sin(cimag(z))); }
complex ctanh(complex z) {
  double t = tanh(creal(z)), u = tan(cimag(z));
  return make(t, u) / make(1, t * u);
}
complex csin(complex z) { return -times_i(csinh(times_i(z))); }
complex ccos(complex z) { return ccosh(times_i(z)); }
complex ctan(complex z) { return -times_i(ctanh(times_i(z))); }
complex casin(complex z) {
  complex p = csqrt(make(1 - creal(z), -cimag(z))), q = csqrt(make(1 + creal(z), cimag(z)));
  return make(atan2(creal(z), creal(p * q)), asinh(cimag(conj(p) * q)));
}
complex cacos(complex z) {
  complex p = csqrt(make(1 - creal(z), -cimag(z))), q = csqrt(make(1 + creal(z), cimag(z)));
  return make(2 * atan2(creal(p), creal(q)), asinh(cimag(conj(q) * p)));
}
complex casinh(complex z) { return -times_i(casin(times_i(z))); }
complex cacosh(complex z) { complex w = cacos(z); return make(fabs(cimag(w)), copysign(creal(w), cimag(z))); }
complex catanh(complex z) {
  double x = creal(z), y = cimag(z);
  return make(0.25 * log1p(4 * x / ((1 - x) * (1 - x) + y * y)), 0.5 * atan2(2 * y, (1 - x) * (1 + x) - y * y));
}
complex catan(complex z) { return -times_i(catanh(times_i(z))); }
complexf cpowf(complexf z, complexf w) { return cpow(z, w); }
complexf cprojf(complexf z) { return cproj(z); }
complexf cexpf(complexf z) { return cexp(z); }
complexf clogf(complexf z) { return clog(z); }
complexf csqrtf(complexf z) { return csqrt(z); }
complexf csinhf(complexf z) { return csinh(z); }
complexf ccoshf(complexf z) { return ccosh(z); }
complexf ctanhf(complexf z) { return ctanh(z); }
complexf csinf(complexf z) { return csin(z); }
complexf ccosf(complexf z) { return ccos(z); }
complexf ctanf(complexf z) { return ctan(z); }
complexf casinf(complexf z) { return casin(z); }
complexf cacosf(complexf z) { return cacos(z); }
complexf catanf(complexf z) { return catan(z); }
complexf casinhf(complexf z) { return casinh(z); }
complexf cacoshf(complexf z) { return cacosh(z); }
complexf catanhf(complexf z) { return catanh(z); }

# All allocators use the heap. One made on the device is its alignment, above the predefined handles.
# One made elsewhere is unknown here, so it gets a page's alignment.
struct trait { int key; size_t value; };
size_t omp_init_allocator(size_t space, int count, const struct trait *traits) {
  size_t alignment = 16;
  for (int i = 0; i < count; i++) if (traits[i].key == 2 && traits[i].value + 1 > alignment) alignment = traits[i].value;
  return alignment << 8 | 255;
}
void omp_destroy_allocator(size_t allocator) {}
size_t omp_init_allocator_(size_t *space, int *count, const struct trait *traits) { return omp_init_allocator(*space, *count, traits); }
void omp_destroy_allocator_(size_t *allocator) {}
void *omp_aligned_alloc(size_t alignment, size_t size, size_t allocator) {
  size_t least = allocator < 255 ? 16 : (allocator & 255) == 255 ? allocator >> 8 : 4096;
  if (alignment < least) alignment = least;
  char *block = size && size + alignment > size ? malloc(size + alignment) : 0;
  if (!block) return 0;
  char *start = block + alignment - ((size_t)block & alignment - 1);
  ((char **)start)[-1] = block;
  ((size_t *)start)[-2] = size;
  return start;
}
void omp_free(void *start, size_t allocator) { if (start) free(((char **)start)[-1]); }
void *omp_alloc(size_t size, size_t allocator) { return omp_aligned_alloc(1, size, allocator); }
void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, size_t allocator) {
  void *start = size && count > (size_t)-1 / size ? 0 : omp_aligned_alloc(alignment, count * size, allocator);
  return start ? memset(start, 0, count * size) : 0;
}
void *omp_calloc(size_t count, size_t size, size_t allocator) { return omp_aligned_calloc(1, count, size, allocator); }
void *omp_realloc(void *old, size_t size, size_t allocator, size_t old_allocator) {
  void *start = omp_alloc(size, allocator);
  if (old && start) memcpy(start, old, size < ((size_t *)old)[-2] ? size : ((size_t *)old)[-2]);
  if (start || !size) omp_free(old, old_allocator);
  return start;
}

struct nest { int lock, depth; size_t owner; };
static size_t this_thread(void) { return ((size_t)omp_get_team_num() << 32) + omp_get_thread_num() + 1; }
void omp_init_nest_lock(struct nest *nest) { *nest = (struct nest){ 0 }; }
void omp_destroy_nest_lock(struct nest *nest) {}
void omp_set_nest_lock(struct nest *nest) {
  if (nest->owner != this_thread()) omp_set_lock(&nest->lock), nest->owner = this_thread();
  nest->depth++;
}
int omp_test_nest_lock(struct nest *nest) {
  if (nest->owner != this_thread() && !omp_test_lock(&nest->lock)) return 0;
  nest->owner = this_thread();
  return ++nest->depth;
}
void omp_unset_nest_lock(struct nest *nest) { if (!--nest->depth) nest->owner = 0, omp_unset_lock(&nest->lock); }

# Fortran's has only eight bytes, so the owner and the depth share a word.
struct small_nest { int lock; unsigned depth : 8, owner : 24; };
static unsigned this_small_thread(void) {
  size_t number = (size_t)omp_get_team_num() * 1024 + omp_get_thread_num() + 1;
  if (number >> 24 || omp_get_thread_num() >= 1024) __assert_fail("a nestable lock needs fewer teams or threads");
  return number;
}
static int deepen(struct small_nest *nest) {
  if (nest->depth == 255) __assert_fail("a lock nests at most 255 deep");
  nest->owner = this_small_thread();
  return ++nest->depth;
}
void omp_init_nest_lock_(struct small_nest *nest) { *nest = (struct small_nest){ 0 }; }
void omp_destroy_nest_lock_(struct small_nest *nest) {}
void omp_set_nest_lock_(struct small_nest *nest) {
  if (nest->owner != this_small_thread()) omp_set_lock(&nest->lock);
  deepen(nest);
}
int omp_test_nest_lock_(struct small_nest *nest) {
  return nest->owner == this_small_thread() || omp_test_lock(&nest->lock) ? deepen(nest) : 0;
}
void omp_unset_nest_lock_(struct small_nest *nest) { if (!--nest->depth) nest->owner = 0, omp_unset_lock(&nest->lock); }

# gfortran's `ieee_value`. Its classes count from 1: NaNs, and then from minus to plus infinity.
static double of_class(int class, double tiny) {
  double size = class < 3 ? __builtin_nan("") : class == 3 || class == 10 ? __builtin_inf() : class == 4 || class == 9 ? 42 : class == 5 || class == 8 ? tiny / 2 : 0;
  return class >= 3 && class <= 6 ? -size : size;
}
float __ieee_arithmetic_MOD_ieee_value_4(float *x, int *class) { return of_class(*class, 0x1p-126); }
double __ieee_arithmetic_MOD_ieee_value_8(double *x, int *class) { return of_class(*class, 0x1p-1022); }
