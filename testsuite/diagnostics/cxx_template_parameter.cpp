template <class T> void step(T *all) {
#pragma omp target map(all[0 : 1])
  all[0]++;
}

int main() {}
