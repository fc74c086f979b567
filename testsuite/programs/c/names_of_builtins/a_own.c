#pragma omp declare target
int popcount(unsigned long bits) { return __builtin_popcountl(bits); }
int parity(int n) { return n % 2 ? -1 : 1; }
double inf(void) { return -7; }
int expect(int found, int wanted) { return found == wanted; }
int log10(int n) { return n > 99 ? 3 : 1; }
#pragma omp end declare target
