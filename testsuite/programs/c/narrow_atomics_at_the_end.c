// A GPU updates one or two bytes through their whole word, which must exist at the end of an object too.
#include <stdio.h>

int main(void) {
  _Alignas(4) unsigned char bytes[5] = {0};
  short counts[3] = {0};
#pragma omp target teams distribute
  for (int team = 0; team < 3; team++) {
    short own[3] = {0};
#pragma omp parallel for
    for (int i = 0; i < 40; i++) {
#pragma omp atomic
      bytes[i % 5] += 1;
#pragma omp atomic
      own[i % 3] += 2;
    }
    counts[team] = own[team];
  }
  int wrong = bytes[0] != 24 || bytes[4] != 24 || counts[0] != 28 || counts[1] != 26 || counts[2] != 26;
  puts(wrong ? "FAIL" : "PASS");
  return wrong;
}
