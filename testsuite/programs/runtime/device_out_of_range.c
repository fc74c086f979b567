/* ompc-test: refused-on any: device_out_of_range.c:5: device number 99 is out of range */
int main(int argc, char **argv)
{
  int x = 0;
#pragma omp target map(x) device(98 + argc)
  x = 1;
}
