/* The program returns before the driver has compiled the other file's region, which waits for a slow one. */
void report_after(volatile int *count);

int main(void)
{
  static volatile int count;
#pragma omp target
  {}
#pragma omp target if(0) map(count) depend(out: count) nowait
  while (count < 20000000) count++;
  report_after(&count);
}
