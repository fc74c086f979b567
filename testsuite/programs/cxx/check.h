// Runs a function of the program on the host and in a region, and compares what each recorded.
#include <cstdio>

struct Record {
  int count;
  int lines[200];
  double values[200];
};

#define NOTE(...) (record.lines[record.count] = __LINE__, record.values[record.count] = (double)(__VA_ARGS__), record.count++)

static void compute(Record &record, int one);

static int compare(int argc) {
  Record host = {}, device = {};
  compute(host, argc);
#pragma omp target map(device)
  compute(device, argc);
  bool is_wrong = host.count != device.count || host.count == 0;
  for (int i = 0; i < host.count; i++) {
    double error = host.values[i] - device.values[i], scale = host.values[i] * host.values[i];
    if (host.values[i] == device.values[i] || error * error <= 1e-12 * scale) continue;
    std::printf("line %d: %.17g on the host, %.17g on the device\n", host.lines[i], host.values[i], device.values[i]);
    is_wrong = true;
  }
  std::puts(is_wrong ? "FAIL" : "PASS");
  return is_wrong;
}
