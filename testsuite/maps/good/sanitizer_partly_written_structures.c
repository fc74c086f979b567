// Correct: padding, bit-fields and members with no value are only moved.
#include <stdio.h>
#include <string.h>

struct record { char tag; unsigned low : 3, high : 9; double weight, spare; };

int main(void) {
  struct record made[2], copy;
  int wrong = 0;
#pragma omp target map(from: made)
  {
    made[0].tag = 'x';
    made[0].low = 1;
    made[0].weight = 2;
    made[1] = made[0];
  }
  memcpy(&copy, &made[1], sizeof copy);
  wrong += copy.tag != 'x' || copy.low != 1 || copy.weight != 2;
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
