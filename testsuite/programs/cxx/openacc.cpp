// ompc-test: flags -fopenacc
// The dependence test sees what references and overloaded calls write.
#include <algorithm>
#include <cstdio>
#include <openacc.h>
#include <vector>

static void add(long &sum, long term) { sum += term; }

int main() {
  const int n = 2000;
  std::vector<long> all(n, 1);
  long *a = all.data(), sum = 0, largest = 0;
  auto run = [&] {
#pragma acc kernels copy(a[0 : all.size()])
    for (int i = 1; i < n; i++) {
      long &previous = a[i - 1];
      a[i] += previous;
    }
  };
  run();
#pragma acc kernels copy(a[0 : n])
  {
    for (int i = 0; i < n; i++) add(sum, a[i]);
    for (int i = 0; i < n; i++) largest = std::max(largest, a[i]);
    for (int i = 1; i < n; i++) std::swap(a[i - 1], a[i]);
  }
  bool is_right = sum == n * (n + 1) / 2 && largest == n && all.back() == 1 && all[0] == 2 && acc_get_num_devices(acc_device_default) > 0;
  std::puts(is_right ? "PASS" : "FAIL");
  return !is_right;
}
