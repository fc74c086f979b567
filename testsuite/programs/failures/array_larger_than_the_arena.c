/* An array whose length only the device knows is checked against the room there is. */
/* ompc-test: refused-on any: there is no room for an array */
int main(void)
{
  long length[1] = { 1L << 38 };
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 10; i++) {
    char huge[length[0]];
    huge[length[0] - 1] = i;
    if (i > 20) length[0] = huge[0];
  }
  return 0;
}
