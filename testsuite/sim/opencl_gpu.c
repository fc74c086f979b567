/* Stands between a program and the OpenCL loader, and makes Intel's CPU driver as demanding as the specification and
 * Intel's GPU driver are. Link it with libOpenCL.so.1, and name it in OPENCL_DYLIB_PATH.
 *
 * OMPC_SIM_FAIL_LAUNCH makes every kernel fail, and OMPC_SIM_OTHER_VENDOR makes the GPU someone else's. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEVICE_TYPE = 0x1000, VENDOR_ID = 0x1001, MAX_MEM_ALLOC_SIZE = 0x1010, SINGLE_FP_CONFIG = 0x101b };
enum { TYPE_GPU = 1 << 2, CORRECTLY_ROUNDED = 1 << 7, SVM_PTRS = 0x11b6, EXECUTION_STATUS = 0x11d3 };
enum { MEM_FLAGS_INTEL = 0x10001, UNRESTRICTED_SIZE = 1 << 23, OUT_OF_RESOURCES = -5, INVALID_BUFFER_SIZE = -61 };
enum { LARGEST_ALLOCATION = 1 << 20, MOST = 64 };

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define LOCKED(statement) do { pthread_mutex_lock(&lock); statement; pthread_mutex_unlock(&lock); } while (0)

/* The allocations that a kernel has been told of, or that the last launch on a queue may still use. */
static struct list { void *owner, *pointers[MOST]; int is_queue, is_stale; } lists[MOST];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void require(int condition, const char *text) {
  if (!condition) fprintf(stderr, "opencl-gpu: %s\n", text), _exit(2);
}

static struct list *list_of(void *owner) {
  struct list *list = lists;
  while (list->owner && list->owner != owner) require(++list < lists + MOST, "too many kernels and queues");
  list->owner = owner;
  return list;
}

static int is_intel(void) { return !getenv("OMPC_SIM_OTHER_VENDOR"); }

static int is_allowed(size_t bytes, uint64_t flags) {
  return flags & UNRESTRICTED_SIZE ? is_intel() : bytes <= LARGEST_ALLOCATION;
}

int clGetDeviceInfo(void *device, unsigned query, size_t room, void *value, size_t *size) {
  int status = REAL(clGetDeviceInfo)(device, query, room, value, size);
  if (value && query == DEVICE_TYPE) *(uint64_t *)value = TYPE_GPU;
  if (value && query == VENDOR_ID) *(uint32_t *)value = is_intel() ? 0x8086 : 1;
  if (value && query == MAX_MEM_ALLOC_SIZE) *(uint64_t *)value = LARGEST_ALLOCATION;
  if (value && query == SINGLE_FP_CONFIG) *(uint64_t *)value |= CORRECTLY_ROUNDED;
  return status;
}

int clBuildProgram(void *program, unsigned count, void *devices, const char *options, void *notify, void *data) {
  require(!!strstr(options, "-cl-fp32-correctly-rounded-divide-sqrt"), "float quotients would be inexact");
  require(!!strstr(options, "-cl-intel-greater-than-4GB-buffer-required") == is_intel(), "the wrong options for large buffers");
  return REAL(clBuildProgram)(program, count, devices, "-cl-std=CL3.0", notify, data);
}

static void *(*allocate_usm)(void *, void *, const uint64_t *, size_t, unsigned, int *);

static void *limited_usm(void *context, void *device, const uint64_t *list, size_t bytes, unsigned alignment, int *status) {
  *status = INVALID_BUFFER_SIZE;
  if (!is_allowed(bytes, list && list[0] == MEM_FLAGS_INTEL ? list[1] : 0)) return NULL;
  return allocate_usm(context, device, NULL, bytes, alignment, status);
}

void *clGetExtensionFunctionAddressForPlatform(void *platform, const char *name) {
  void *function = REAL(clGetExtensionFunctionAddressForPlatform)(platform, name);
  if (strcmp(name, "clDeviceMemAllocINTEL")) return function;
  allocate_usm = function;
  return limited_usm;
}

void *clSVMAlloc(void *context, uint64_t flags, size_t bytes, unsigned alignment) {
  return is_allowed(bytes, flags) ? REAL(clSVMAlloc)(context, flags & ~UNRESTRICTED_SIZE, bytes, alignment) : NULL;
}

static void note_freed(void *pointer) {
  for (struct list *list = lists; list < lists + MOST; list++)
    for (int i = 0; i < MOST; i++)
      if (list->pointers[i] == pointer) {
        require(!list->is_queue, "memory is freed that an unfinished launch has listed");
        list->is_stale = 1;
      }
}

void clSVMFree(void *context, void *pointer) {
  LOCKED(note_freed(pointer));
  REAL(clSVMFree)(context, pointer);
}

static void set_list(void *owner, const void *pointers, size_t bytes, int is_queue) {
  struct list new = {owner, .is_queue = is_queue};
  require(bytes <= sizeof new.pointers, "too many allocations");
  memcpy(new.pointers, pointers, bytes);
  *list_of(owner) = new;
}

int clSetKernelExecInfo(void *kernel, unsigned name, size_t bytes, const void *value) {
  if (name == SVM_PTRS) LOCKED(set_list(kernel, value, bytes, 0));
  return REAL(clSetKernelExecInfo)(kernel, name, bytes, value);
}

static void note_launch(void *queue, struct list *list) {
  require(!list->is_stale, "a launch lists freed memory");
  set_list(queue, list->pointers, sizeof list->pointers, 1);
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned rank, void *offset, void *global, void *local,
                           unsigned count, void *waits, void *event) {
  LOCKED(note_launch(queue, list_of(kernel)));
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, count, waits, event);
}

/* It is slow, so that other threads act while a launch is unfinished. */
int clFinish(void *queue) {
  struct list awaited;
  LOCKED(awaited = *list_of(queue));
  usleep(1000);
  int status = REAL(clFinish)(queue);
  LOCKED(if (!memcmp(list_of(queue)->pointers, awaited.pointers, sizeof awaited.pointers)) set_list(queue, "", 0, 1));
  return status;
}

int clGetEventInfo(void *event, unsigned query, size_t room, void *value, size_t *size) {
  int status = REAL(clGetEventInfo)(event, query, room, value, size);
  if (value && query == EXECUTION_STATUS && getenv("OMPC_SIM_FAIL_LAUNCH")) *(int *)value = OUT_OF_RESOURCES;
  return status;
}
