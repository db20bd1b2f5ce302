/* Explicit vectors of integers and floats. */
#include "bench.h"

typedef uint32_t Words __attribute__((vector_size(16)));
typedef float Floats __attribute__((vector_size(16)));

enum { COUNT = 512 };
static Words words[COUNT];
static Floats samples[COUNT];

static Words mix(Words a, Words b) {
  a = (a + b) ^ (b >> 7);
  return __builtin_shufflevector(a, a * 33, 1, 6, 3, 4);
}

int main(void) {
  for (int i = 0; i < COUNT; i++)
    for (int lane = 0; lane < 4; lane++) {
      words[i][lane] = next_random();
      samples[i][lane] = next_random() % 256;
    }
  Words state = {1, 2, 3, 4};
  for (int round = 0; round < 120 * SCALE; round++) {
    for (int i = 0; i < COUNT; i++)
      words[i] = state = mix(state, words[i]);
    for (int i = 1; i + 1 < COUNT; i++)
      samples[i] = samples[i] * 0.5f + (samples[i - 1] + samples[i + 1]) * 0.25f;
  }
  return report(state[0] ^ state[3] ^ (uint32_t)(samples[COUNT / 2][1] * 100));
}
