/* Quicksort and heapsort, the second through a comparison function. */
#include "bench.h"

enum { COUNT = 6000 };
static int first[COUNT], second[COUNT];

static void swap(int *a, int *b) {
  int held = *a;
  *a = *b;
  *b = held;
}

static void quicksort(int *items, int count) {
  if (count < 2)
    return;
  int pivot = items[count / 2], i = 0, j = count - 1;
  for (;; i++, j--) {
    while (items[i] < pivot)
      i++;
    while (items[j] > pivot)
      j--;
    if (i >= j)
      break;
    swap(&items[i], &items[j]);
  }
  quicksort(items, i);
  quicksort(items + i, count - i);
}

static int less(int a, int b) { return a < b; }
int (*volatile order)(int, int) = less;

static void sift(int *items, int root, int count) {
  for (int child; (child = 2 * root + 1) < count; root = child) {
    if (child + 1 < count && order(items[child], items[child + 1]))
      child++;
    if (!order(items[root], items[child]))
      return;
    swap(&items[root], &items[child]);
  }
}

int main(void) {
  uint32_t sum = 0;
  for (int round = 0; round < SCALE; round++) {
    for (int i = 0; i < COUNT; i++)
      first[i] = second[i] = next_random();
    quicksort(first, COUNT);
    for (int i = COUNT / 2; i-- > 0;)
      sift(second, i, COUNT);
    for (int end = COUNT - 1; end > 0; end--) {
      swap(&second[0], &second[end]);
      sift(second, 0, end);
    }
    for (int i = 0; i < COUNT; i++)
      sum = sum * 31 + first[i] + (first[i] != second[i]);
  }
  return report(sum);
}
