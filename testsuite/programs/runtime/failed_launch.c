/* ompc-test: only-on cuda-sim,hip-sim
   ompc-test: env OMPC_SIM_FAIL_LAUNCH=2
   ompc-test: refused-on any: failed_launch.c:9: on device 0 */
int main(void)
{
  int x = 0;
#pragma omp target map(x)
  x++;
#pragma omp target map(x)
  x++;
}
