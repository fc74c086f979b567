// Correct: two items are the same storage, and a region attaches a pointer by hand.
#include <stdio.h>

struct node { struct node *next; int value; };

int main(void) {
  struct node last = {NULL, 5}, first = {&last, 1}, *head = &first, *same = head, *tail = &last;
  int wrong = 0;
#pragma omp target map(head[0:1], same[0:1])
  head->value += same->value;
#pragma omp target data map(to: first, last)
  {
#pragma omp target
    head->next = tail;
    wrong += first.next != &last || first.value != 2;
  }
  puts(wrong ? "FAIL" : "PASS");
  return wrong != 0;
}
