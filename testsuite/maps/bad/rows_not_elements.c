// expect: section-too-short line 7 or 9
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int rows = 9 + argc, columns = atoi("7");
  float *m = calloc(rows * columns, sizeof(float));
#pragma omp target teams distribute parallel for collapse(2) map(tofrom: m[0:rows])
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) m[i * columns + j] += 1;
  puts(m[rows * columns - 1] == 1 ? "PASS" : "FAIL");
}
