/* ompc-test: refused-on any: mapping_cannot_grow.c:8 */
/* The error for the second directive names the line of the first. */
#include <stdlib.h>

int main(int argc, char **argv)
{
  double *a = calloc(100, sizeof *a);
#pragma omp target enter data map(to: a[0:50])
#pragma omp target map(a[40:20 * argc])
  a[45] = 1;
}
