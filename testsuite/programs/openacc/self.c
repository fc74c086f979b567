// ompc-test: flags -fopenacc
/* `self` runs a compute construct on the host, on the host's data. */
#include <stdio.h>

int main(int argc, char **argv)
{
  int a[4] = { 0 }, yes = argc > 0, no = argc < 0;
#pragma acc enter data copyin(a)
#pragma acc parallel loop self
  for (int i = 0; i < 4; i++) a[i] += 1;
#pragma acc serial self(no)
  a[3] += 10;
#pragma acc serial self(no) if(no)
  a[3] += 100;
#pragma acc kernels self(yes) if(yes)
  {
    for (int i = 0; i < 4; i++) a[i] += 1000;
    for (int i = 0; i < 4; i++) a[i] += 1000;
  }
  int on_host = a[3];
#pragma acc exit data copyout(a)
  if (on_host != 2101 || a[3] != 10) return printf("%d %d\n", on_host, a[3]);
  puts("PASS");
}
