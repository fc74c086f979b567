// For programs that call the GPU's driver themselves.
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(library, name, a, b, c, ...) \
  ((int (*)(long, long, long))dlsym(dlopen(library, RTLD_NOW), #name))((long)(a), (long)(b), (long)(c))
#define CUDA(...) CALL("libcuda.so.1", __VA_ARGS__, 0, 0, 0)
#define HIP(...) CALL("libamdhip64.so.7", __VA_ARGS__, 0, 0, 0)
#define IS_CUDA (!strncmp(getenv("OMPC_DEVICES"), "cuda", 4))
#define EXPECT(condition) \
  if (!(condition)) printf("FAIL: line %d\n", __LINE__), exit(1)
