// ompc-test: flags -fopenacc -Wno-stale-device-copy
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
#define N 8
typedef struct { int n; int *v; } list;

static void counts(void) {
  int a[N] = {0};
#pragma acc data copy(a)
  {
    // Neither has a dynamic count to lower.
#pragma acc exit data delete(a)
#pragma acc exit data copyout(a) finalize
    CHECK(acc_is_present(a, sizeof a));
#pragma acc parallel loop present(a)
    for (int i = 0; i < N; i++) a[i] = i;
#pragma acc enter data copyin(a[0:N])
#pragma acc enter data create(a[0:N])
#pragma acc enter data create(a[0:N])
  }
#pragma acc exit data copyout(a)
  CHECK(a[3] == 0);
#pragma acc exit data copyout(a) finalize
  CHECK(a[3] == 3 && !acc_is_present(a, 1));
#pragma acc update self(a) if_present
}

static void modifiers(void) {
  int a[N], b[N], c[N], *absent = c;
  for (int i = 0; i < N; i++) a[i] = b[i] = 7;
#pragma acc parallel loop copyout(zero: a) copyin(b) copyout(b) no_create(absent[0:N])
  for (int i = 0; i < N; i++) a[i] += b[i]++;
  CHECK(a[1] == 7 && b[1] == 8);
#pragma acc data no_create(c)
  CHECK(!acc_is_present(c, 1));
}

static int *pointer_on_device(list *s) {
  int *value;
  acc_memcpy_from_device(&value, acc_deviceptr(&s->v), sizeof value);
  return value;
}

static void attachments(void) {
  int *v = calloc(N, sizeof *v);
  list s = {N, v};
#pragma acc enter data copyin(v[0:N], s)
  CHECK(pointer_on_device(&s) == v);
#pragma acc enter data attach(s.v)
  acc_attach((void **)&s.v);
#pragma acc data present(s.v[0:N])
  {}
#pragma acc exit data detach(s.v)
  CHECK(pointer_on_device(&s) == acc_deviceptr(v));
#pragma acc parallel loop present(s)
  for (int i = 0; i < s.n; i++) s.v[i] = i;
  acc_attach((void **)&s.v);
#pragma acc exit data detach(s.v) finalize
  CHECK(pointer_on_device(&s) == v);
#pragma acc parallel loop present(v)
  for (int i = 0; i < N; i++) v[i]++;
#pragma acc update self(v[0:N])
#pragma acc exit data delete(v, s)
  CHECK(v[5] == 6 && !acc_is_present(v, 1));
  free(v);
}

static void rows(void) {
  int **m = malloc(3 * sizeof *m);
  for (int i = 0; i < 3; i++) m[i] = calloc(N, sizeof **m);
  int *second = m[1];
#pragma acc data copy(m[0:3][0:N])
  {
#pragma acc parallel loop present(m[0:3][0:N])
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < N; j++) m[i][j] += 10 * i + j;
#pragma acc update self(m[1:1][2:3])
    CHECK(m[1][2] == 12 && m[1][5] == 0 && m[2][2] == 0);
  }
  CHECK(m[1] == second && m[2][7] == 27 && !acc_is_present(second, 1));
}

static void scalars_of_kernels(void) {
  int a[N], k = -2;
  double f = 0.5;
#pragma acc enter data copyin(k, f)
  k = 100, f = 100;
#pragma acc kernels loop copyout(a)
  for (int i = 0; i < N; i++) a[i] = i * k * f;
  acc_delete(&k, sizeof k), acc_delete(&f, sizeof f);
  CHECK(a[3] == -3);
}

static void routines_and_openmp(void) {
  int a[N] = {1, 2, 3}, b[N], *d = acc_copyin(a, sizeof a), *raw = acc_malloc(sizeof b);
  CHECK(d != a && d == acc_deviceptr(a) && acc_hostptr(d + 1) == a + 1 && !acc_is_present(a, sizeof a + 4));
#pragma omp target map(present, alloc: a)
  a[0] = 9;
  int *viewed, *p = a;
#pragma acc host_data use_device(p)
  viewed = p;
  CHECK(viewed == d);
  acc_memcpy_device(raw, d, sizeof a);
  acc_map_data(b, raw, sizeof b);
  acc_update_self(b, sizeof b);
  acc_unmap_data(b);
  acc_free(raw);
#pragma acc host_data use_device(b) if_present
  viewed = b;
  CHECK(b[0] == 9 && b[2] == 3 && a[0] == 1 && viewed == b);
  acc_copyout(a, sizeof a);
  CHECK(a[0] == 9 && !acc_deviceptr(a));
}

int main(void) {
  counts(), modifiers(), attachments(), rows(), scalars_of_kernels(), routines_and_openmp();
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
