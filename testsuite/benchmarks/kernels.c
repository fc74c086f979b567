/* Compiled by ompc for a device, and with ON_HOST by the host's compilers. main.c has mapped every array. */
#ifdef ON_HOST
#define SPREAD parallel for
#define EACH_TEAM parallel for
#define IN_TEAM(...)
#else
#define SPREAD target teams distribute parallel for
#define EACH_TEAM target teams distribute
#define IN_TEAM(...) _Pragma(#__VA_ARGS__)
#endif

#define KERNEL(name) void name(int n, double *out, const double *a, const double *b, const int *index)

KERNEL(triad) {
#pragma omp SPREAD
  for (int i = 0; i < n; i++) out[i] = a[i] + 3 * b[i];
}

KERNEL(dot) {
  double sum = 0;
#pragma omp SPREAD reduction(+: sum)
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  out[0] = sum;
}

KERNEL(stencil2d) {
#pragma omp SPREAD collapse(2)
  for (int j = 1; j < n - 1; j++)
    for (int i = 1; i < n - 1; i++)
      out[j * n + i] = 0.25 * (a[j * n + i - 1] + a[j * n + i + 1] + a[(j - 1) * n + i] + a[(j + 1) * n + i]);
}

/* `index` holds the start of each row, and then the columns. */
KERNEL(spmv) {
  const int *column = index + n + 1;
#pragma omp EACH_TEAM
  for (int row = 0; row < n; row++) {
    double sum = 0;
    IN_TEAM(omp parallel for reduction(+: sum))
    for (int k = index[row]; k < index[row + 1]; k++) sum += a[k] * b[column[k]];
    out[row] = sum;
  }
}

enum { TILE = 16 };

/* `n` is a multiple of TILE. */
KERNEL(matmul) {
#pragma omp EACH_TEAM collapse(2)
  for (int top = 0; top < n; top += TILE)
    for (int left = 0; left < n; left += TILE) {
      double x[TILE][TILE], y[TILE][TILE], sum[TILE][TILE];
      IN_TEAM(omp parallel)
      {
        IN_TEAM(omp for collapse(2) nowait)
        for (int i = 0; i < TILE; i++)
          for (int j = 0; j < TILE; j++) sum[i][j] = 0;
        for (int depth = 0; depth < n; depth += TILE) {
          IN_TEAM(omp for collapse(2))
          for (int i = 0; i < TILE; i++)
            for (int j = 0; j < TILE; j++) {
              x[i][j] = a[(top + i) * n + depth + j];
              y[i][j] = b[(depth + i) * n + left + j];
            }
          IN_TEAM(omp for collapse(2))
          for (int i = 0; i < TILE; i++)
            for (int j = 0; j < TILE; j++) {
              double part = sum[i][j];
              for (int k = 0; k < TILE; k++) part += x[i][k] * y[k][j];
              sum[i][j] = part;
            }
        }
        IN_TEAM(omp for collapse(2))
        for (int i = 0; i < TILE; i++)
          for (int j = 0; j < TILE; j++) out[(top + i) * n + left + j] = sum[i][j];
      }
    }
}

/* `a` lies in [0, 1). */
KERNEL(histogram) {
  int *count = (int *)out;
#pragma omp SPREAD
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    count[(int)(a[i] * 4096)]++;
  }
}
