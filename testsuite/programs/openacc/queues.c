// ompc-test: flags -fopenacc
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
#define N 20000
static int a[N], b[N];

// The queue outlives this frame.
static void add_from_stack(int amount) {
  int local[2] = {amount, amount};
#pragma acc parallel loop copyin(local) present(a) async(1)
  for (int i = 0; i < 64; i++) a[i] += local[i % 2];
}

int main(void) {
#pragma acc enter data copyin(a) create(b) async(1)
  for (int step = 1; step <= 20; step++) {
#pragma acc parallel loop present(a) async(1)
    for (int i = 0; i < 64; i++) a[i] = (2 * a[i] + step) % 1009;
  }
  add_from_stack(1000), add_from_stack(2000);
  acc_set_default_async(5);
#pragma acc parallel loop present(a, b) wait(1) async
  for (int i = 0; i < 64; i++) b[i] = a[i] + i;
#pragma acc wait(5) async(2)
#pragma acc update self(b) async(2)
  int queues[] = {acc_async_sync, 2}, expected = 0;
  CHECK(acc_wait_any(2, queues) == 1 && acc_async_test(2) && acc_async_test(1) && acc_async_test_all());
  for (int step = 1; step <= 20; step++) expected = (2 * expected + step) % 1009;
  CHECK(b[63] == expected + 3063 && acc_get_default_async() == 5);
#pragma acc set default_async(acc_async_default)
  CHECK(acc_get_default_async() == 0);

  // A synchronous directive follows all of this thread's queues.
#pragma acc parallel loop present(a) async(3)
  for (int i = 0; i < 64; i++) a[i] = i;
#pragma acc update self(a[0:64])
  CHECK(a[9] == 9);

  for (int i = 0; i < N; i++) b[i] = -i;
  acc_update_device_async(b, sizeof b, 4);
  acc_wait_async(4, 6);
  acc_memcpy_device_async(acc_deviceptr(a), acc_deviceptr(b), sizeof a, 6);
  acc_copyout_async(a, sizeof a, 6);
#pragma acc exit data delete(b) async(6)
#pragma acc wait
  CHECK(a[N - 1] == 1 - N);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
