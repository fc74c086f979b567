// The kernels of kernels.c and kernels.F90, as a CUDA programmer would write them. main.c has their launch shapes.
#define KERNEL(name) \
  extern "C" __global__ void twin_##name(int n, double *__restrict__ out, const double *__restrict__ a, \
                                         const double *__restrict__ b, const int *__restrict__ index)
#define ALONG(axis) int(blockIdx.axis * blockDim.axis + threadIdx.axis)

__device__ double warp_sum(double value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
  return value;
}

KERNEL(triad) {
  int i = ALONG(x);
  if (i < n) out[i] = a[i] + 3 * b[i];
}

KERNEL(dot) {
  __shared__ double parts[32];
  double sum = 0;
  for (int i = ALONG(x); i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < 32) {
    sum = warp_sum(threadIdx.x < blockDim.x / 32 ? parts[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(out, sum);
  }
}

KERNEL(stencil2d) {
  int i = ALONG(x) + 1, j = ALONG(y) + 1;
  if (i < n - 1 && j < n - 1)
    out[j * n + i] = 0.25 * (a[j * n + i - 1] + a[j * n + i + 1] + a[(j - 1) * n + i] + a[(j + 1) * n + i]);
}

// A warp for each row.
KERNEL(spmv) {
  int row = ALONG(y);
  if (row >= n) return;
  const int *column = index + n + 1;
  double sum = 0;
  for (int k = index[row] + threadIdx.x; k < index[row + 1]; k += 32) sum += a[k] * b[column[k]];
  sum = warp_sum(sum);
  if (threadIdx.x == 0) out[row] = sum;
}

KERNEL(matmul) {
  const int TILE = 16;
  __shared__ double x[TILE][TILE], y[TILE][TILE];
  int i = threadIdx.y, j = threadIdx.x, row = ALONG(y), column = ALONG(x);
  double sum = 0;
  for (int depth = 0; depth < n; depth += TILE) {
    x[i][j] = a[row * n + depth + j];
    y[i][j] = b[(depth + i) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += x[i][k] * y[k][j];
    __syncthreads();
  }
  out[row * n + column] = sum;
}

KERNEL(histogram) {
  int i = ALONG(x);
  if (i < n) atomicAdd((int *)out + (int)(a[i] * 4096), 1);
}

KERNEL(stencil3d) {
  int i = ALONG(x) + 1, j = ALONG(y) + 1, k = ALONG(z) + 1, at = (k * n + j) * n + i;
  if (i < n - 1 && j < n - 1 && k < n - 1)
    out[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - n * n] + a[at + n * n] - 6 * a[at];
}

KERNEL(nbody) {
  int i = ALONG(x);
  if (i >= n) return;
  double x = a[i], y = a[n + i], z = a[2 * n + i], fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < n; j++) {
    double dx = a[j] - x, dy = a[n + j] - y, dz = a[2 * n + j] - z;
    double r2 = dx * dx + dy * dy + dz * dz + 0.01, pull = b[j] / (r2 * sqrt(r2));
    fx += pull * dx;
    fy += pull * dy;
    fz += pull * dz;
  }
  out[i] = fx;
  out[n + i] = fy;
  out[2 * n + i] = fz;
}

KERNEL(transcendental) {
  int i = ALONG(x);
  if (i < n) out[i] = exp(-a[i]) * sin(6 * b[i]) + log(1 + a[i] * b[i]);
}

KERNEL(column) {
  const int LEVELS = 32;
  int i = ALONG(x);
  if (i >= n) return;
  double upper[LEVELS], right[LEVELS], last = 0;
  upper[0] = -b[i] / (1 + b[i]);
  right[0] = a[i] / (1 + b[i]);
  for (int k = 1; k < LEVELS; k++) {
    double mixing = b[k * n + i], pivot = 1 / (1 + mixing * (2 + upper[k - 1]));
    upper[k] = -mixing * pivot;
    right[k] = (a[k * n + i] + mixing * right[k - 1]) * pivot;
  }
  for (int k = LEVELS - 1; k >= 0; k--) out[k * n + i] = last = right[k] - upper[k] * last;
}

KERNEL(components) {
  int i = ALONG(x), j = ALONG(y);
  if (i < n && j < n) out[j * n + i] = 0.4 * a[j * n + i] * b[j * n + i];
}

KERNEL(tiny_regions) {
  int i = ALONG(x);
  if (i < n) out[i] = 0.5 * out[i] + a[i];
}

KERNEL(empty) {}
