// Each way to order and wait for deferred work, from serial code and from a parallel region.
#include <omp.h>
#include <stdio.h>
#define N 20000
#define CHECK(condition) (wrong += !(condition) && printf("FAIL at line %d\n", __LINE__))

static int a[N], b[N], wrong;

static void add_later(int amount, int device) {
  int steps[2] = {amount, 0};
#pragma omp target teams distribute parallel for map(a) firstprivate(steps) nowait depend(inout: a) device(device)
  for (int i = 0; i < N; i++) a[i] = a[i] % 1000 * 3 + steps[0];
  *(volatile int *)steps = -1;
}

static void each_way(void) {
  int devices = omp_get_num_devices(), host = omp_get_initial_device(), expected = a[0];
#define STEP(amount) (add_later(amount, (amount) % devices), expected = expected % 1000 * 3 + (amount))
  STEP(1), STEP(2), STEP(3);
#pragma omp taskwait
  CHECK(a[N - 1] == expected);
#pragma omp taskgroup
  { STEP(4), STEP(5); }
  CHECK(a[N - 1] == expected);
  STEP(6);
#pragma omp taskwait depend(in: a)
  CHECK(a[N - 1] == expected);

  STEP(7);
#pragma omp task depend(inout: a)
  for (int i = 0; i < N; i++) a[i] += 1;
  expected += 1;
  int before = expected;
#pragma omp target teams distribute parallel for map(to: a) map(from: b) nowait depend(in: a)
  for (int i = 0; i < N; i++) b[i] = a[i];
  STEP(8);
  int *copy = omp_target_alloc(sizeof a, 0), last = 0;
  omp_depend_t objects[2];
#pragma omp depobj(objects[0]) depend(in: a)
#pragma omp depobj(objects[1]) depend(out: copy)
  CHECK(omp_target_memcpy_async(copy, a, sizeof a, 0, 0, 0, host, 2, objects) == 0);
#pragma omp target is_device_ptr(copy) map(from: last) depend(in: copy) device(0)
  last = copy[N - 1];
  CHECK(last == expected && b[N - 1] == before);
  CHECK(omp_target_memcpy_async(copy, a, 4, 0, 0, 99, host, 0, NULL) != 0);
  omp_target_free(copy, 0);
}

int main(void) {
  each_way();
#pragma omp parallel num_threads(3)
#pragma omp single
  each_way();

  // Data does not leave the device under a region that uses it, and a barrier waits too.
#pragma omp target data map(from: b)
  {
#pragma omp target teams distribute parallel for nowait
    for (int i = 0; i < N; i++) b[i] = -i;
  }
  int count = 0;
  for (int k = 0; k < 1500; k++) {
#pragma omp target map(count) nowait depend(inout: count)
    count++;
  }
#pragma omp barrier
  CHECK(b[N - 1] == 1 - N && count == 1500); // ompc: ignore read-before-wait
  if (!wrong) puts("PASS");
  return wrong;
}
