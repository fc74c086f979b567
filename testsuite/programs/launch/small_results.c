// A region's small items go in one copy, and come back in one.
// ompc-test: only-on cuda-sim,hip-sim
// ompc-test: env OMPC_SIM_COUNTERS=calls.txt OMPC_POOL=1
#include "calls.h"

int main(void) {
  static const int weights[3] = {1, 2, 3};
  double sum = 1;
  int largest = 0, counts[3] = {5, 5, 5}, kept = 7;
  char mark;
  remove("calls.txt");
#pragma omp target map(sum, largest) map(from : mark)
  {
    for (int i = 0; i < 30; i++) sum += weights[i % 3], largest = i, counts[i % 3]++;
    mark = 'x';
  }
  EXPECT(sum == 61 && largest == 29 && counts[0] == 15 && counts[2] == 15 && mark == 'x');
  EXPECT(calls("from=host") == 1 && calls("to=host") == 1);

  // Items that came together still change and leave one by one.
  int *pointer = counts;
#pragma omp target enter data map(to : sum, largest, kept, pointer, pointer[0:3])
  sum = 2, largest = 3, kept = 4;
#pragma omp target update to(sum, kept)
#pragma omp target exit data map(from : largest)
#pragma omp target map(sum, kept, pointer)
  sum += kept, pointer[1] = 9;
#pragma omp target exit data map(from : sum, pointer, pointer[0:3]) map(release : kept)
  EXPECT(sum == 6 && largest == 29 && kept == 4 && pointer == counts && counts[1] == 9);
  return verdict();
}
