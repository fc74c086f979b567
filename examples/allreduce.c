/* Gradient descent with the samples shared among the devices. Each step sums their gradients with an all-reduce. */
#include <math.h>
#include <ompx.h>
#include <stdio.h>

enum { SAMPLES = 512, WEIGHTS = 2, STEPS = 60 };

int main(void) {
  ompx_group_t group = ompx_group_all();
  int size = ompx_group_size(group);
  double weights[WEIGHTS] = {0, 0}, gradient[WEIGHTS];
  for (int member = 0; member < size; member++) {
#pragma omp target enter data map(to: weights) map(alloc: gradient) device(ompx_group_device(group, member))
  }
  for (int step = 0; step < STEPS; step++) {
    for (int member = 0; member < size; member++) {
#pragma omp target device(ompx_group_device(group, member)) nowait
      {
        double constant = 0, slope = 0;
#pragma omp parallel for reduction(+: constant, slope)
        for (int i = member; i < SAMPLES; i += size) {
          double x = 2.0 * i / SAMPLES - 1, error = weights[0] + weights[1] * x - (3 + 2 * x);
          constant += error;
          slope += error * x;
        }
        gradient[0] = constant;
        gradient[1] = slope;
      }
    }
    /* This waits for the regions above. */
    ompx_allreduce(gradient, gradient, WEIGHTS, ompx_double, ompx_sum, group);
    for (int member = 0; member < size; member++) {
#pragma omp target device(ompx_group_device(group, member))
      for (int w = 0; w < WEIGHTS; w++) weights[w] -= gradient[w] / SAMPLES;
    }
  }
  for (int member = 0; member < size; member++) {
#pragma omp target exit data map(from: weights) map(delete: gradient) device(ompx_group_device(group, member))
  }
  ompx_group_free(group);
  printf("y = %.4f + %.4f x, on %d device(s)\n", weights[0], weights[1], size);
  return fabs(weights[0] - 3) + fabs(weights[1] - 2) > 1e-6;
}
