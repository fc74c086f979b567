/* However many loops `kernels` holds, its clauses are evaluated once.
   ompc-test: flags -fopenacc */
#include <stdio.h>

static int queues;
static int next_queue(void) { return ++queues; }

int main(void)
{
  int a[8] = { 0 }, tests = 0;
#pragma acc kernels if(tests++ == 0) async(next_queue()) copy(a)
  {
    for (int i = 0; i < 4; i++) a[i] = i;
    for (int i = 4; i < 8; i++) a[i] = a[i - 4] + 10;
  }
#pragma acc wait
  int bad = tests != 1 || queues != 1 || a[7] != 13;
  puts(bad ? "FAIL" : "PASS");
  return bad;
}
