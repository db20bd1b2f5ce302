/* Shared by the benchmark's programs. -DSEED=n changes their data, and -DSCALE=n their length. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef SEED
#define SEED 1
#endif
#ifndef SCALE
#define SCALE 1
#endif

static uint32_t random_state = 2654435761u * (SEED + 1u);

static uint32_t next_random(void) {
  random_state = random_state * 1664525u + 1013904223u;
  return random_state >> 8;
}

static int report(uint32_t checksum) {
  printf("%u\n", checksum);
  return 0;
}
