// <math.h> and <stdlib.h> bring the overloads into the global namespace, which <cmath> does not.
#include <math.h>
#include <stdlib.h>

#include "check.h"

static void compute(Record &record, int one) {
  NOTE(abs(-1.5 * one)), NOTE(sizeof sqrt(1.f * one)), NOTE(sizeof ::pow(2, one)), NOTE(isinf(1. / (one - 1)));
  NOTE(sqrtf(2 * one)), NOTE(labs(-one));
}

int main(int argc, char **) { return compare(argc); }
