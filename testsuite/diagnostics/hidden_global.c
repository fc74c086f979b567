int level = 5;

int main(void) {
  int level = 1, seen;
#pragma omp target map(from: seen)
  {
    extern int level;
    seen = level;
  }
  return seen;
}
