// Correct: the helper unmaps before it frees.
#include <stdio.h>
#include <stdlib.h>
struct grid { int n; double *cell; };
static struct grid *create(int n) {
  struct grid *g = malloc(sizeof *g);
  g->n = n;
  g->cell = calloc(n, sizeof(double));
#pragma omp target enter data map(to: g->cell[0:n])
  return g;
}
static void destroy(struct grid *g) {
#pragma omp target exit data map(delete: g->cell[0:g->n])
  free(g->cell);
  free(g);
}
int main(void) {
  destroy(create(100));
  puts("PASS");
}
