static int next(void) {
  static _Thread_local int count;
  return ++count;
}

int main(void) {
#pragma omp target parallel
  next();
}
