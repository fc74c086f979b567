/* Succeeds if a region runs on the default device. */
int main(void)
{
  int ran = 0;
#pragma omp target map(ran)
  ran = 1;
  return !ran;
}
