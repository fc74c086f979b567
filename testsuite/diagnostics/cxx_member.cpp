struct Counter {
  int count;
  void step() {
#pragma omp target
    count++;
  }
};

int main() { Counter().step(); }
