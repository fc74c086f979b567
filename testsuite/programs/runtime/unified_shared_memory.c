/* Under unified shared memory, regions follow host pointers with no map.
   ompc-test: only-on cpu,cuda-sim,hip-sim
   ompc-test: refused-on cuda-sim,hip-sim: requires unified_shared_memory */
#include <stdio.h>
#include <stdlib.h>
#pragma omp requires unified_shared_memory

struct node { int value; struct node *next; };

int main(void)
{
  struct node *list = NULL;
  for (int i = 1; i <= 10; i++) {
    struct node *node = malloc(sizeof *node);
    *node = (struct node){i, list};
    list = node;
  }
#pragma omp target
  for (struct node *node = list; node->next; node = node->next) list->value += node->next->value;
  puts(list->value == 55 ? "PASS" : "FAIL");
  return list->value != 55;
}
