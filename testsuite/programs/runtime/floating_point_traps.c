/* A driver's start and its compiler neither set off the program's traps nor change its flags.
   ompc-test: flags -lm */
#define _GNU_SOURCE
#include <fenv.h>
#include <stdio.h>

int main(void)
{
  int traps = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW, ran = 0;
  feenableexcept(traps);
#pragma omp target map(ran)
  ran = 1;
  puts(ran && fegetexcept() == traps && !fetestexcept(traps) ? "PASS" : "FAIL");
}
