struct table { int count; int values[]; };
static const struct table primes = { 2, { 2, 3 } };

int main(void)
{
  int first;
#pragma omp target map(from: first)
  first = primes.values[0];
  return first;
}
