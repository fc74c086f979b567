/* A real operand has no imaginary part, so a zero keeps its sign, and a root its branch. */
#include <complex.h>
#include <stdio.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 9) printf("line %d: %s\n", __LINE__, #c); } while (0)

int main(int argc, char **argv)
{
  double complex above = 3 * argc, below = CMPLX(-5, -0.0), roots[3];
#pragma omp target map(from: roots)
  roots[0] = csqrt(-1.0 - above), roots[1] = csqrt(below + 1.0), roots[2] = csqrt(1.0 + below);
  for (int i = 0; i < 3; i++) CHECK(cimag(roots[i]) == -2);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
