// expect: section-extends-mapping line 7
#include <stdlib.h>

int main(void) {
  double *a = calloc(100, sizeof *a);
  for (int k = 0; k < 2; k++) {
#pragma omp target enter data map(to: a[40 * k:60])
  }
#pragma omp target exit data map(delete: a[0:100])
  free(a);
}
