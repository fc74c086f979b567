// ompc-test: flags -fopenacc
// The dependence test sees what references and overloaded calls write.
#include <algorithm>
#include <cstdio>
#include <openacc.h>
#include <vector>

static void add(long &sum, long term) { sum += term; }

struct Row {
  long at[2000];
};

// Both may be one object.
static void accumulate(Row &to, const Row &from) {
#pragma acc kernels
  for (int i = 1; i < 2000; i++) to.at[i] = from.at[i - 1] + 1;
}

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

#pragma acc parallel loop copy(a[0 : n])
  for (int i = 0; i < n; i++) {
    long &own = a[i];
    own += 1;
  }
  long bound = 0, odd = 0, even = 0;
#pragma acc kernels
  for (int i = 0; i < 10; i++) {
    long &total = bound;
    total += i;
    (i % 2 ? odd : even) += i;
  }
  is_right = is_right && bound == 45 && odd == 25 && even == 20;
  static Row row;
  accumulate(row, row);
  is_right = is_right && all[0] == 3 && row.at[1999] == 1999;
  std::puts(is_right ? "PASS" : "FAIL");
  return !is_right;
}
