// One slice of the work per device, each driven by its own host thread. Try OMPC_DEVICES=cpu:4.
#include <math.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
  long n = 100000;
  int devices = omp_get_num_devices(), slices = devices > 0 ? devices : 1;
  double pi = 0;

#pragma omp parallel for num_threads(slices) reduction(+ : pi)
  for (int d = 0; d < slices; d++) {
    double area = 0;
#pragma omp target teams distribute parallel for device(d) reduction(+ : area)
    for (long i = d * n / slices; i < (d + 1) * n / slices; i++) {
      double x = (i + 0.5) / n;
      area += 4 / (1 + x * x) / n;
    }
    pi += area;
  }

  printf("pi is about %.10f, from %d device(s)\n", pi, devices);
  int is_right = fabs(pi - 3.141592653589793) < 1e-9;
  puts(is_right ? "PASS" : "FAIL");
  return !is_right;
}
