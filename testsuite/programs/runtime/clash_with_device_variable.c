// ompc-test: refused-on any: which was mapped by `declare target` (declared at
// ompc-test: flags -Wno-map
#pragma omp declare target
double table[10];
#pragma omp end declare target

int main(int argc, char **argv) {
  double *last = table + 9;
#pragma omp target enter data map(alloc : last[0 : 1 + argc])
}
