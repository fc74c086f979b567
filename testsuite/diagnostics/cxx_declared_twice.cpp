struct Best {
  int value;
};
namespace high {
#pragma omp declare reduction(best : Best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out)
#pragma omp declare mapper(Best best) map(to : best.value)
}
namespace low {
#pragma omp declare reduction(best : Best : omp_out = omp_in.value < omp_out.value ? omp_in : omp_out)
#pragma omp declare mapper(Best best) map(from : best.value)
}

void search(Best found) {
  using namespace high;
#pragma omp target parallel reduction(best : found)
  found.value = 1;
}
