/* ompc-test: only-on cuda-sim,hip-sim
   ompc-test: env OMPC_SIM_MEMORY_MIB=1
   ompc-test: refused-on any: out of device memory: `big` needs 8000000 bytes */
static _Alignas(256) double big[1000000];

int main(void)
{
#pragma omp target map(big)
  big[0] = 1;
}
