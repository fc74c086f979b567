template <class T> struct Box {
  T value;
};

int main() {
  double x = 1;
  Box<int> box{1};
#pragma omp target map(x)
  x = box.value;
}
