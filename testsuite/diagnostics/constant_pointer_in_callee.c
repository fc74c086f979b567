static double storage[4];
static double *const view = storage;
static const struct { double *const *rows; } grid = { &view };

static double first(void) { return grid.rows[0][0]; }

int main(void) {
#pragma omp target map(storage)
  storage[1] = first();
}
