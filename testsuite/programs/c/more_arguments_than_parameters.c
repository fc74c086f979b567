/* A region that captures more scalars than any GPU takes as kernel parameters. */
#include <stdio.h>
#define EIGHT(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7)
#define MANY(F, p) EIGHT(F, p##0) EIGHT(F, p##1) EIGHT(F, p##2) EIGHT(F, p##3) \
  EIGHT(F, p##4) EIGHT(F, p##5) EIGHT(F, p##6) EIGHT(F, p##7)
#define ALL(F) MANY(F, a) MANY(F, b) MANY(F, c) MANY(F, d) MANY(F, e) MANY(F, f) MANY(F, g) MANY(F, h)
#define DECLARE(name) short name = next++;
#define ADD(name) + name

int main(void)
{
  int next = -100;
  ALL(DECLARE)
  float half = 0.5f;
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < 10; i++) sum += half * (i ALL(ADD));
  int correct = sum == 0.5 * (45 + 10 * (0 ALL(ADD)));
  puts(correct ? "PASS" : "FAIL");
  return !correct;
}
