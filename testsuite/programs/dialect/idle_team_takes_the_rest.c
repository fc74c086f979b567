// Teams that run one after another show that chunks are not dealt out beforehand: the first takes them all.
// ompc-test: env OMPC_CPU_THREADS=1
// ompc-test: only-on cpu,cuda-sim,hip-sim
#include <omp.h>
#include <stdio.h>

int main(void) {
  int dynamic[64], guided[64], wrong = 0;
#pragma omp target teams distribute dynamic num_teams(4) map(from : dynamic)
  for (int i = 0; i < 64; i++) dynamic[i] = omp_get_team_num();
#pragma omp target teams distribute parallel for guided num_teams(4) num_threads(2) map(from : guided)
  for (int i = 0; i < 64; i++) guided[i] = omp_get_team_num();
  for (int i = 0; i < 64; i++) wrong += dynamic[i] != dynamic[0] || guided[i] != guided[0];
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
