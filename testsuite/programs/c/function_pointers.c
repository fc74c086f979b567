/* Calls through pointers taken on the device, held in device tables, or taken on the host for indirect functions. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
static int bad;
#define CHECK(c) do { if (!(c) && bad++ < 5) printf("line %d: %s\n", __LINE__, #c); } while (0)

#pragma omp declare target
static int add(int a, int b) { return a + b; }
static int multiply(int a, int b) { return a * b; }
static void count(int *hits)
{
#pragma omp for
  for (int i = 0; i < 50; i++) hits[i]++;
}
int (*table[])(int, int) = { add, multiply };
#pragma omp end declare target
int subtract(int a, int b) { return a - b; }
#pragma omp declare target enter(subtract) indirect

int main(void)
{
  int out[50], hits[50] = { 0 }, (*from_host)(int, int) = subtract;
#pragma omp target teams distribute parallel for map(from: out)
  for (int i = 0; i < 50; i++) out[i] = table[i & 1](i, 3) + (i % 3 ? from_host : add)(i, 1);
#pragma omp target parallel num_threads(4)
  {
    void (*work)(int *) = count;
    work(hits);
  }
  for (int i = 0; i < 50; i++) CHECK(out[i] == (i & 1 ? 3 * i : i + 3) + (i % 3 ? i - 1 : i + 1) && hits[i] == 1);
  puts(bad ? "FAIL" : "PASS");
  return bad != 0;
}
