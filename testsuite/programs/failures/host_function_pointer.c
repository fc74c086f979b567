/* The host's pointer to a function that is not indirect means nothing on a device. */
/* ompc-test: refused-on any: is not the device address of a function */
static int one(void) { return 1; }

int main(void)
{
  int (*pointer)(void) = one, value = 0;
#pragma omp target map(value)
  value = pointer();
  return value - 1;
}
