// A fill that the program gives the driver itself is ordered with regions, and is waited for.
// ompc-test: flags -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { N = 512 };

static void *from_driver(const char *library, const char *name) { return dlsym(dlopen(library, RTLD_NOW), name); }

static int fill(omp_interop_t object, void *address, unsigned char value, size_t bytes) {
  void *queue = omp_get_interop_ptr(object, omp_ipr_targetsync, NULL);
  switch (omp_get_interop_int(object, omp_ipr_fr_id, NULL)) {
  case omp_ifr_cuda:
  case omp_ifr_cuda_driver: {
    int (*set_context)(void *) = from_driver("libcuda.so.1", "cuCtxSetCurrent");
    int (*set)(void *, unsigned char, size_t, void *) = from_driver("libcuda.so.1", "cuMemsetD8Async");
    return set_context(omp_get_interop_ptr(object, omp_ipr_device_context, NULL)) || set(address, value, bytes, queue);
  }
  case omp_ifr_hip: {
    int (*set_device)(int) = from_driver("libamdhip64.so.7", "hipSetDevice");
    int (*set)(void *, int, size_t, void *) = from_driver("libamdhip64.so.7", "hipMemsetAsync");
    return set_device(omp_get_interop_int(object, omp_ipr_device, NULL)) || set(address, value, bytes, queue);
  }
  case omp_ifr_opencl: {
    void *(*find)(void *, const char *) = from_driver("libOpenCL.so.1", "clGetExtensionFunctionAddressForPlatform");
    int (*set)(void *, void *, void *, size_t, size_t, unsigned, void *, void *) =
        find(omp_get_interop_ptr(object, omp_ipr_platform, NULL), "clEnqueueMemFillINTEL");
    return set(queue, address, &value, 1, bytes, 0, NULL, NULL);
  }
  default: // The CPU device has no foreign runtime, and the host can reach its memory.
    memset(address, value, bytes);
    return object != omp_interop_none;
  }
}

static int count_wrong(int d) {
  unsigned char data[N], *on_device;
  omp_interop_t object = omp_interop_none;
  int wrong = 0;
#pragma omp target enter data map(alloc : data) device(d)
  on_device = omp_get_mapped_ptr(data, d);
#pragma omp target device(d) depend(out : data) nowait
  for (int i = 0; i < N; i++) data[i] = 1;
#pragma omp interop init(prefer_type("hip", omp_ifr_cuda_driver), targetsync : object) device(d) depend(inout : data) nowait
  wrong += fill(object, on_device, 10, N / 2);
#pragma omp interop use(object) depend(inout : data) nowait
#pragma omp target device(d) depend(inout : data) nowait
  for (int i = 0; i < N; i++) data[i] += 2;
#pragma omp interop use(object) depend(inout : data)
  wrong += fill(object, on_device, 50, N / 4);
  if (object != omp_interop_none) {
    omp_interop_rc_t code;
    wrong += omp_get_interop_int(object, omp_ipr_device_num, &code) != d || code != omp_irc_success;
    wrong += omp_get_interop_int(object, omp_ipr_fr_id, NULL) == omp_ifr_cuda;
    wrong += omp_get_interop_ptr(object, omp_ipr_fr_name, &code) || code != omp_irc_type_str;
    wrong += omp_get_interop_str(object, (omp_interop_property_t)0, &code) || code != omp_irc_out_of_range;
  }
#pragma omp interop destroy(object) nowait
#pragma omp target exit data map(from : data) device(d)
#pragma omp taskwait
  for (int i = 0; i < N; i++) wrong += data[i] != (i < N / 4 ? 50 : i < N / 2 ? 12 : 3);
  return wrong + (object != omp_interop_none);
}

int main(void) {
  int wrong = 0;
  for (int d = 0; d < omp_get_num_devices(); d++) wrong += count_wrong(d);
#pragma omp parallel num_threads(3)
#pragma omp single
  wrong += count_wrong(0);
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
