// expect: stale-host-copy line 10 runtime-only
#include <stdio.h>

int main(void) {
  char word[] = "FAIL";
#pragma omp target data map(word)
  {
#pragma omp target
    word[0] = 'P', word[2] = word[3] = 'S';
    printf("%d %.1f %s\n", 1, 2.0, word);
  }
}
