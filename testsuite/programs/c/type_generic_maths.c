/* tgmath.h chooses the function, and so the result's type, from the arguments. */
#include <stdio.h>
#include <tgmath.h>

int main(void)
{
  float single = 2;
  double complex z = -4;
  int holds = 0;
#pragma omp target map(holds)
  holds = sizeof sqrt(single) == sizeof(float) && sizeof sqrt(2) == sizeof(double) &&
          sizeof pow(single, 2) == sizeof(double) && sizeof ldexp(single, 2) == sizeof(float) &&
          sqrt(single * 8) == 4 && fmax(single, 2.5) == 2.5 && sqrt(z) == 2 * I && fabs(z + 3 * I) == 5 &&
          creal(single) == 2 && lround(single + 0.5f) == 3;
  puts(holds ? "PASS" : "FAIL");
  return !holds;
}
