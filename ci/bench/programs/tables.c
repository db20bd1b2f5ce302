/* Loops over arrays: a matrix product, a sieve, and the game of life. */
#include "bench.h"

enum { SIDE = 48, LIMIT = 100000 };
static uint32_t left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
static uint8_t composite[LIMIT], cells[2][SIDE][SIDE];

static void multiply(void) {
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++)
      for (int k = 0; k < SIDE; k++)
        product[i][j] += left[i][k] * right[k][j];
}

static uint32_t last_prime(void) {
  uint32_t last = 0;
  memset(composite, 0, sizeof composite);
  for (uint32_t n = 2; n < LIMIT; n++)
    if (!composite[n]) {
      last = n;
      for (uint32_t multiple = 2 * n; multiple < LIMIT; multiple += n)
        composite[multiple] = 1;
    }
  return last;
}

static void live(uint8_t now[SIDE][SIDE], uint8_t next[SIDE][SIDE]) {
  for (int i = 1; i < SIDE - 1; i++)
    for (int j = 1; j < SIDE - 1; j++) {
      int around = 0;
      for (int k = 0; k < 9; k++)
        around += now[i + k / 3 - 1][j + k % 3 - 1];
      next[i][j] = around == 3 || (around == 4 && now[i][j]);
    }
}

int main(void) {
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++) {
      left[i][j] = next_random();
      right[i][j] = next_random();
      cells[0][i][j] = next_random() & 1;
    }
  uint32_t sum = 0;
  for (int round = 0; round < SCALE; round++) {
    multiply();
    for (int generation = 0; generation < 6; generation++)
      live(cells[generation & 1], cells[~generation & 1]);
    sum += last_prime() + product[round % SIDE][7] + cells[0][20][round % SIDE];
  }
  return report(sum);
}
