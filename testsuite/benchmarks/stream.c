/* Compiled twice: by ompc for a device, and with ON_HOST by the host compiler. */
#ifdef ON_HOST
#define NAME(name) host_##name
#define CONSTRUCT parallel for
#else
#define NAME(name) device_##name
#define CONSTRUCT target teams distribute parallel for
#endif

void NAME(triad)(int n, double *a, const double *b, const double *c, double scale)
{
#pragma omp CONSTRUCT
  for (int i = 0; i < n; i++) a[i] = b[i] + scale * c[i];
}

double NAME(dot)(int n, const double *a, const double *b)
{
  double sum = 0;
#pragma omp CONSTRUCT reduction(+: sum)
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}
