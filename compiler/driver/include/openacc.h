/* OpenACC's routines. Each is linked under a name of ompc's runtime, so that libgomp's own is never reached. */
#ifndef _OPENACC_H
#define _OPENACC_H 1
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif

typedef enum acc_device_t {
  acc_device_current = -1,
  acc_device_none = 0,
  acc_device_default = 1,
  acc_device_host = 2,
  acc_device_not_host = 4,
  acc_device_nvidia = 5,
  acc_device_radeon = 8,
  acc_device_opencl = 16,
  acc_device_cpu = 17
} acc_device_t;

typedef enum acc_device_property_t {
  acc_property_memory = 1,
  acc_property_free_memory = 2,
  acc_property_shared_memory_support = 3,
  acc_property_name = 0x10001,
  acc_property_vendor = 0x10002,
  acc_property_driver = 0x10003
} acc_device_property_t;

typedef enum acc_async_t { acc_async_noval = -1, acc_async_sync = -2, acc_async_default = -3 } acc_async_t;

int acc_get_num_devices(acc_device_t) __asm__("ompc_acc_get_num_devices");
void acc_set_device_type(acc_device_t) __asm__("ompc_acc_set_device_type");
acc_device_t acc_get_device_type(void) __asm__("ompc_acc_get_device_type");
void acc_set_device_num(int, acc_device_t) __asm__("ompc_acc_set_device_num");
int acc_get_device_num(acc_device_t) __asm__("ompc_acc_get_device_num");
size_t acc_get_property(int, acc_device_t, acc_device_property_t) __asm__("ompc_acc_get_property");
const char *acc_get_property_string(int, acc_device_t, acc_device_property_t) __asm__("ompc_acc_get_property_string");
void acc_init(acc_device_t) __asm__("ompc_acc_init");
void acc_init_device(int, acc_device_t) __asm__("ompc_acc_init_device");
void acc_shutdown(acc_device_t) __asm__("ompc_acc_shutdown");
void acc_shutdown_device(int, acc_device_t) __asm__("ompc_acc_shutdown_device");
int acc_on_device(acc_device_t) __asm__("ompc_acc_on_device");

int acc_async_test(int) __asm__("ompc_acc_async_test");
int acc_async_test_device(int, int) __asm__("ompc_acc_async_test_device");
int acc_async_test_all(void) __asm__("ompc_acc_async_test_all");
int acc_async_test_all_device(int) __asm__("ompc_acc_async_test_all_device");
void acc_wait(int) __asm__("ompc_acc_wait");
void acc_async_wait(int) __asm__("ompc_acc_wait");
void acc_wait_device(int, int) __asm__("ompc_acc_wait_device");
void acc_wait_async(int, int) __asm__("ompc_acc_wait_async");
void acc_wait_device_async(int, int, int) __asm__("ompc_acc_wait_device_async");
void acc_wait_all(void) __asm__("ompc_acc_wait_all");
void acc_async_wait_all(void) __asm__("ompc_acc_wait_all");
void acc_wait_all_device(int) __asm__("ompc_acc_wait_all_device");
void acc_wait_all_async(int) __asm__("ompc_acc_wait_all_async");
void acc_wait_all_device_async(int, int) __asm__("ompc_acc_wait_all_device_async");
int acc_wait_any(int, int[]) __asm__("ompc_acc_wait_any");
int acc_wait_any_device(int, int[], int) __asm__("ompc_acc_wait_any_device");
int acc_get_default_async(void) __asm__("ompc_acc_get_default_async");
void acc_set_default_async(int) __asm__("ompc_acc_set_default_async");

void *acc_malloc(size_t) __asm__("ompc_acc_malloc");
void acc_free(void *) __asm__("ompc_acc_free");
void acc_map_data(void *, void *, size_t) __asm__("ompc_acc_map_data");
void acc_unmap_data(void *) __asm__("ompc_acc_unmap_data");
void *acc_deviceptr(const void *) __asm__("ompc_acc_deviceptr");
void *acc_hostptr(const void *) __asm__("ompc_acc_hostptr");
int acc_is_present(const void *, size_t) __asm__("ompc_acc_is_present");

void *acc_copyin(const void *, size_t) __asm__("ompc_acc_copyin");
void acc_copyin_async(const void *, size_t, int) __asm__("ompc_acc_copyin_async");
void *acc_pcopyin(const void *, size_t) __asm__("ompc_acc_copyin");
void *acc_present_or_copyin(const void *, size_t) __asm__("ompc_acc_copyin");
void *acc_create(const void *, size_t) __asm__("ompc_acc_create");
void acc_create_async(const void *, size_t, int) __asm__("ompc_acc_create_async");
void *acc_pcreate(const void *, size_t) __asm__("ompc_acc_create");
void *acc_present_or_create(const void *, size_t) __asm__("ompc_acc_create");
void acc_copyout(void *, size_t) __asm__("ompc_acc_copyout");
void acc_copyout_async(void *, size_t, int) __asm__("ompc_acc_copyout_async");
void acc_copyout_finalize(void *, size_t) __asm__("ompc_acc_copyout_finalize");
void acc_copyout_finalize_async(void *, size_t, int) __asm__("ompc_acc_copyout_finalize_async");
void acc_delete(const void *, size_t) __asm__("ompc_acc_delete");
void acc_delete_async(const void *, size_t, int) __asm__("ompc_acc_delete_async");
void acc_delete_finalize(const void *, size_t) __asm__("ompc_acc_delete_finalize");
void acc_delete_finalize_async(const void *, size_t, int) __asm__("ompc_acc_delete_finalize_async");
void acc_update_device(const void *, size_t) __asm__("ompc_acc_update_device");
void acc_update_device_async(const void *, size_t, int) __asm__("ompc_acc_update_device_async");
void acc_update_self(void *, size_t) __asm__("ompc_acc_update_self");
void acc_update_self_async(void *, size_t, int) __asm__("ompc_acc_update_self_async");
void acc_attach(void **) __asm__("ompc_acc_attach");
void acc_attach_async(void **, int) __asm__("ompc_acc_attach_async");
void acc_detach(void **) __asm__("ompc_acc_detach");
void acc_detach_async(void **, int) __asm__("ompc_acc_detach_async");
void acc_detach_finalize(void **) __asm__("ompc_acc_detach_finalize");
void acc_detach_finalize_async(void **, int) __asm__("ompc_acc_detach_finalize_async");

void acc_memcpy_to_device(void *, const void *, size_t) __asm__("ompc_acc_memcpy_to_device");
void acc_memcpy_to_device_async(void *, const void *, size_t, int) __asm__("ompc_acc_memcpy_to_device_async");
void acc_memcpy_from_device(void *, const void *, size_t) __asm__("ompc_acc_memcpy_from_device");
void acc_memcpy_from_device_async(void *, const void *, size_t, int) __asm__("ompc_acc_memcpy_from_device_async");
void acc_memcpy_device(void *, const void *, size_t) __asm__("ompc_acc_memcpy_device");
void acc_memcpy_device_async(void *, const void *, size_t, int) __asm__("ompc_acc_memcpy_device_async");
void acc_memcpy_d2d(void *, const void *, size_t, int, int) __asm__("ompc_acc_memcpy_d2d");
void acc_memcpy_d2d_async(void *, const void *, size_t, int, int, int) __asm__("ompc_acc_memcpy_d2d_async");

#ifdef __cplusplus
}
#endif
#endif
