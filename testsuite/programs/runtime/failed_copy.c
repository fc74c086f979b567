/* ompc-test: only-on cuda-sim,hip-sim
   ompc-test: env OMPC_SIM_FAIL_COPY=2
   ompc-test: refused-on any: failed_copy.c:8: on device 0 */
int main(void)
{
  int x = 0;
#pragma omp target enter data map(to: x)
#pragma omp target exit data map(from: x)
}
