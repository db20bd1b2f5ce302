/* Fibonacci numbers, Takeuchi's function and the queens problem. */
#include "bench.h"

static uint32_t fibonacci(uint32_t n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static int tak(int x, int y, int z) {
  return y < x ? tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y)) : z;
}

static uint32_t queens(uint32_t all, uint32_t columns, uint32_t left, uint32_t right) {
  uint32_t count = columns == all;
  for (uint32_t open = all & ~(columns | left | right); open; open &= open - 1) {
    uint32_t bit = open & -open;
    count += queens(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return count;
}

volatile int depth = 24;

int main(void) {
  uint32_t sum = 0;
  for (int round = 0; round < SCALE; round++) {
    int shift = next_random() % 100;
    sum += fibonacci(depth) + tak(18 + shift, 12 + shift, 6 + shift);
    sum += queens((1u << (depth - 14)) - 1, 0, 0, 0);
  }
  return report(sum);
}
