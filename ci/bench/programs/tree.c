/* A binary search tree on the heap, which is filled, searched and freed. */
#include "bench.h"

typedef struct Node {
  struct Node *children[2];
  uint32_t key, hits;
} Node;

static Node **find(Node **link, uint32_t key) {
  while (*link && (*link)->key != key)
    link = &(*link)->children[key > (*link)->key];
  return link;
}

static uint32_t consume(Node *node) {
  if (!node)
    return 0;
  uint32_t sum = consume(node->children[0]) * 3 + node->key * node->hits;
  sum += consume(node->children[1]);
  free(node);
  return sum;
}

int main(void) {
  uint32_t sum = 0;
  for (int round = 0; round < 2 * SCALE; round++) {
    Node *root = NULL;
    for (int i = 0; i < 10000; i++) {
      uint32_t key = next_random() % 4096;
      Node **link = find(&root, key);
      if (!*link) {
        *link = malloc(sizeof(Node));
        **link = (Node){.key = key};
      }
      (*link)->hits++;
    }
    sum += consume(root);
  }
  return report(sum);
}
