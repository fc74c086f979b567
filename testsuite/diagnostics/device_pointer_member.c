struct grid { double *cells; };
void send(double *);

void exchange(struct grid *g, double **rows) {
#pragma omp target data use_device_ptr(g->cells)
  send(g->cells);
#pragma omp target data use_device_addr(rows[1][0:4])
  send(rows[1]);
}
