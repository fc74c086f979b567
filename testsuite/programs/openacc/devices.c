// ompc-test: flags -fopenacc
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)
#include <omp.h>

static void check_regions_run_on(acc_device_t type) {
  int is_there, is_host, is_not_host;
#pragma acc serial copyout(is_there, is_host, is_not_host)
  {
    is_there = acc_on_device(type);
    is_host = acc_on_device(acc_device_host);
    is_not_host = acc_on_device(acc_device_not_host);
  }
  CHECK(is_there && is_host == (type == acc_device_host) && is_not_host == !is_host);
}

int main(void) {
  int count = acc_get_num_devices(acc_device_not_host), a[4] = {0};
  CHECK(_OPENACC == 201811 && count == omp_get_num_devices() && acc_get_num_devices(acc_device_host) == 1);
  CHECK(acc_on_device(acc_device_host) && !acc_on_device(acc_device_not_host));
  for (int number = 0; number < count; number++) {
    acc_set_device_num(number, acc_device_not_host);
    acc_device_t type = acc_get_device_type();
    int own = acc_get_device_num(type);
    CHECK(omp_get_default_device() == number && own >= 0 && own < acc_get_num_devices(type));
    CHECK(acc_get_property_string(own, type, acc_property_name)[0]);
    check_regions_run_on(type);
    size_t free_before = acc_get_property(own, type, acc_property_free_memory);
#pragma acc enter data copyin(a)
    CHECK(acc_get_property(own, type, acc_property_free_memory) <= free_before - sizeof a);
#pragma acc shutdown device_num(own)
    CHECK(!acc_is_present(a, sizeof a));
#pragma acc init
    CHECK(omp_get_default_device() == number);
  }
#pragma acc set device_type(host)
  CHECK(acc_get_device_type() == acc_device_host && acc_is_present(a, sizeof a));
  check_regions_run_on(acc_device_host);
#pragma acc set device_type(default) device_num(0) if(count < 0)
  CHECK(acc_get_device_type() == acc_device_host);
#define FIRST(n) (n - 1)
#pragma acc set device_type(default) device_num(FIRST(1))
#undef FIRST
  CHECK(omp_get_default_device() == 0);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
