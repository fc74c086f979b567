// ompc-test: flags -fopenacc -w
// ompc-test: refused-on any: `p` must be present
int main(int count, char **words) {
  char *p = words[0];
#pragma acc parallel loop present(p)
  for (int i = 0; i < count; i++) p[i] = 0;
}
