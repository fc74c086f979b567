/* Runs each kernel on the default device and as each of its twins, in turns, and checks that all agree.

   usage: benchmark [--once] [--only NAME] TWINS...

   A twin is a shared library of the host's versions, or twins.cu as PTX. Each line that it prints has a kernel's name
   and its least time in seconds, on the device and then as each twin. `--once` runs small sizes one time, for a
   simulator to count, and also the OpenACC and `do concurrent` forms. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void Kernel(int n, double *out, const double *a, const double *b, const int *index);
Kernel triad, dot, stencil2d, spmv, matmul, histogram, stencil3d, nbody, transcendental, column;
Kernel components_begin, components, components_end, tiny_regions;
Kernel stencil3d_openacc, nbody_openacc, column_openacc, stencil3d_concurrent, nbody_concurrent, column_concurrent;

enum { MOST_SIDES = 4, ROUNDS = 7, MEAN_ROW = 64, BINS = 4096 };

struct Case {
  const char *name;
  Kernel *run;
  /* `n` for timing and for counting. The arrays have `factor` times its `power` elements. */
  int n[2], factor, power;
  /* The CUDA twin's block, and how often it is launched. Its grid covers `n - rim` along each of `axes` axes. */
  int block[3], axes, rim, launches;
};

static const struct Case CASES[] = {
  {"triad", triad, {1 << 24, 1 << 16}, 1, 1, {256, 1, 1}, 1, 0, 1},
  {"dot", dot, {1 << 24, 1 << 18}, 1, 1, {256, 1, 1}, 1, 0, 1},
  {"stencil2d", stencil2d, {4098, 258}, 1, 2, {32, 8, 1}, 2, 2, 1},
  {"spmv", spmv, {1 << 17, 1 << 11}, 2 * MEAN_ROW, 1, {32, 8, 1}, 0, 0, 1},
  {"matmul", matmul, {512, 128}, 1, 2, {16, 16, 1}, 2, 0, 1},
  {"histogram", histogram, {1 << 21, 1 << 16}, 1, 1, {256, 1, 1}, 1, 0, 1},
  {"stencil3d", stencil3d, {258, 34}, 1, 3, {32, 8, 1}, 3, 2, 1},
  {"nbody", nbody, {4096, 512}, 3, 1, {256, 1, 1}, 1, 0, 1},
  {"transcendental", transcendental, {1 << 21, 1 << 14}, 1, 1, {256, 1, 1}, 1, 0, 1},
  {"column", column, {100000, 2048}, 32, 1, {256, 1, 1}, 1, 0, 1},
  {"components", components, {4096, 256}, 1, 2, {32, 8, 1}, 2, 0, 1},
  {"tiny_regions", tiny_regions, {256, 256}, 1, 1, {256, 1, 1}, 1, 0, 100},
};

/* A kernel, and its other forms. */
static Kernel *const FORMS[][3] = {
  {stencil3d, stencil3d_openacc, stencil3d_concurrent},
  {nbody, nbody_openacc, nbody_concurrent},
  {column, column_openacc, column_concurrent},
};

struct Side {
  void *library, *module;
};

static void *driver;

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "FAIL: %s\n", what);
  exit(1);
}

#define CUDA(name, ...) require(!((int (*)())dlsym(driver, #name))(__VA_ARGS__), #name)

static struct Side open_twin(const char *path) {
  struct Side side = {0};
  if (!strstr(path, ".ptx")) {
    side.library = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
    require(side.library != 0, dlerror());
    return side;
  }
  static char text[1 << 21];
  FILE *file = fopen(path, "r");
  require(file && fread(text, 1, sizeof text - 1, file), path);
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  require(driver != 0, "no CUDA driver");
  /* Leaves the device's context current. */
  omp_target_free(omp_target_alloc(1, omp_get_default_device()), omp_get_default_device());
  CUDA(cuModuleLoadData, &side.module, text);
  return side;
}

static void launch_twin(void *function, const struct Case *c, int n, void *out, void *a, void *b, void *index) {
  int grid[3] = {1, 1, 1}, units;
  for (int axis = 0; axis < c->axes; axis++) grid[axis] = (n - c->rim + c->block[axis] - 1) / c->block[axis];
  if (c->run == spmv) grid[1] = (n + c->block[1] - 1) / c->block[1];
  if (c->run == dot) {
    enum { MULTIPROCESSOR_COUNT = 16 };
    CUDA(cuDeviceGetAttribute, &units, MULTIPROCESSOR_COUNT, 0);
    CUDA(cuMemsetD8Async, out, 0, sizeof(double), NULL);
    grid[0] = 8 * units;
  }
  void *arguments[] = {&n, &out, &a, &b, &index};
  for (int launch = 0; launch < c->launches; launch++)
    CUDA(cuLaunchKernel, function, grid[0], grid[1], grid[2], c->block[0], c->block[1], c->block[2], 0, NULL, arguments, NULL);
  CUDA(cuStreamSynchronize, NULL);
}

/* Leaves the result of `repeats` runs in `out`, and gives the least time. */
static double run(const struct Case *c, struct Side side, int repeats, int n, size_t size, double *out, double *a, double *b, int *index) {
  Kernel *steps[] = {components_begin, c->run, components_end};
  const char *names[] = {"components_begin", c->name, "components_end"};
  for (int step = 0; step < 3 && side.library; step++) steps[step] = (Kernel *)dlsym(side.library, names[step]);
  int has_setup = c->run == components && !side.module, is_on_host = side.library || has_setup || (c->run == dot && !side.module);
  void *function = 0, *mapped[] = {out, a, b, index};
  char twin[64];
  snprintf(twin, sizeof twin, "twin_%s", c->name);
  if (side.module) CUDA(cuModuleGetFunction, &function, side.module, twin);
  for (int array = 0; array < 4; array++) mapped[array] = omp_get_mapped_ptr(mapped[array], omp_get_default_device());
  memset(out, 0, size * sizeof *out);
#pragma omp target update to(out[0:size]) if(!is_on_host)
  if (has_setup) steps[0](n, out, a, b, index);
  double least = INFINITY;
  for (int repeat = 0; repeat < repeats; repeat++) {
    double start = omp_get_wtime();
    if (function) launch_twin(function, c, n, mapped[0], mapped[1], mapped[2], mapped[3]);
    else steps[1](n, out, a, b, index);
    least = fmin(least, omp_get_wtime() - start);
  }
  if (has_setup) steps[2](n, out, a, b, index);
#pragma omp target update from(out[0:size]) if(!is_on_host)
  return least;
}

static double next_random(void) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 11) * 0x1p-53;
}

static void require_same(const struct Case *c, size_t size, const double *out, const double *expected) {
  for (size_t i = 0; i < size; i++) require(fabs(out[i] - expected[i]) <= 1e-9 * (1 + fabs(expected[i])), c->name);
}

static void measure(const struct Case *c, const struct Side *sides, int count, int once) {
  int n = c->n[once];
  size_t size = c->factor * (size_t)pow(n, c->power), indices = c->run == spmv ? size + n + 1 : 1;
  double *arrays[4], least[MOST_SIDES];
  for (int array = 0; array < 4; array++) require((arrays[array] = aligned_alloc(256, size * 8)) != 0, "out of memory");
  double *out = arrays[0], *a = arrays[1], *b = arrays[2], *expected = arrays[3];
  int *index = aligned_alloc(256, (indices * 4 + 255) & ~255);
  for (size_t i = 0; i < size; i++) a[i] = next_random(), b[i] = next_random();
  index[0] = 0;
  for (int row = 0; c->run == spmv && row < n; row++) {
    index[row + 1] = index[row] + MEAN_ROW / 2 + (int)(next_random() * MEAN_ROW);
    for (int k = index[row]; k < index[row + 1]; k++) index[n + 1 + k] = (row + 3 * (k - index[row])) % n;
  }
#pragma omp target data map(alloc: out[0:size]) map(to: a[0:size], b[0:size], index[0:indices])
  for (int turn = 0; turn < count * (once ? 1 : ROUNDS); turn++) {
    /* Lets the last side's threads stop spinning. */
    if (!once) usleep(20000);
    int side = turn % count;
    double time = run(c, sides[side], once ? 1 : 3, n, size, out, a, b, index);
    least[side] = turn < count ? time : fmin(least[side], time);
    if (turn == 0) memcpy(expected, out, size * sizeof *out);
    if (c->run == histogram) require(!memcmp(out, expected, BINS * sizeof(int)), c->name);
    if (turn < count) require_same(c, size, out, expected);
    for (size_t at = 0; once && turn == 0 && at < sizeof FORMS / sizeof *FORMS; at++)
      for (int form = 1; form < 3 && FORMS[at][0] == c->run; form++) {
        run(&(struct Case){c->name, FORMS[at][form]}, sides[0], 1, n, size, out, a, b, index);
        require_same(c, size, out, expected);
      }
  }
  printf("%s", c->name);
  for (int side = 0; side < count; side++) printf(" %g", least[side]);
  puts("");
  free(out), free(a), free(b), free(expected), free(index);
}

/* What the bare driver takes for an empty launch and its wait, and for a copy of as many bytes as the triad moves. */
static void measure_driver(void *module) {
  const struct Case empty = {"empty", 0, {0}, 0, 0, {1, 1, 1}, 0, 0, 1};
  size_t bytes = CASES[0].n[0] * sizeof(double) * 3 / 2;
  int device = omp_get_default_device();
  char *memory = omp_target_alloc(2 * bytes, device);
  void *function;
  CUDA(cuModuleGetFunction, &function, module, "twin_empty");
  double launch = INFINITY, copy = INFINITY;
  for (int repeat = 0; repeat < 200; repeat++) {
    double start = omp_get_wtime();
    launch_twin(function, &empty, 0, 0, 0, 0, 0);
    launch = fmin(launch, omp_get_wtime() - start);
  }
  for (int repeat = 0; repeat < 10; repeat++) {
    double start = omp_get_wtime();
    require(!omp_target_memcpy(memory, memory, bytes, bytes, 0, device, device), "the copy");
    copy = fmin(copy, omp_get_wtime() - start);
  }
  omp_target_free(memory, device);
  printf("driver_launch %g\ndriver_copy %g\n", launch, copy);
}

int main(int argc, char **argv) {
  struct Side sides[MOST_SIDES] = {{0}};
  int count = 1, once = 0;
  const char *only = 0;
  for (int at = 1; at < argc; at++) {
    if (!strcmp(argv[at], "--once")) once = 1;
    else if (!strcmp(argv[at], "--only")) only = argv[++at];
    else if (count < MOST_SIDES) sides[count++] = open_twin(argv[at]);
  }
  require(count > 1, "no twin was given to check against");
  for (size_t at = 0; at < sizeof CASES / sizeof *CASES; at++)
    if (!only || !strcmp(only, CASES[at].name)) measure(&CASES[at], sides, count, once);
  for (int side = 1; side < count; side++)
    if (sides[side].module && !only && !once) measure_driver(sides[side].module);
}
