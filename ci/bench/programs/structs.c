/* Structs that are passed, returned and copied by value. */
#include "bench.h"

typedef struct { int32_t x, y, z; } Vector;
typedef struct {
  Vector place, speed;
  uint8_t flags;
  uint16_t age;
  uint64_t history[3];
} Particle;

enum { COUNT = 200 };
static Particle particles[COUNT];

static Vector wrap_sum(Vector a, Vector b) {
  return (Vector){(a.x + b.x) % 1000, (a.y + b.y) % 1000, (a.z + b.z) % 1000};
}

static Particle advance(Particle particle) {
  particle.place = wrap_sum(particle.place, particle.speed);
  particle.history[particle.age++ % 3] += particle.place.x ^ particle.place.z;
  if (particle.place.y > 900) {
    particle.speed = (Vector){particle.speed.y, particle.speed.z, particle.speed.x};
    particle.flags ^= 1;
  }
  return particle;
}

static Vector random_vector(void) {
  Vector vector;
  vector.x = next_random() % 100;
  vector.y = next_random() % 100;
  vector.z = next_random() % 100;
  return vector;
}

int main(void) {
  for (int i = 0; i < COUNT; i++) {
    particles[i].place = random_vector();
    particles[i].speed = random_vector();
  }
  for (int step = 0; step < 250 * SCALE; step++)
    for (int i = 0; i < COUNT; i++) {
      Particle moved = advance(particles[i]);
      int other = moved.place.x % COUNT;
      particles[i] = particles[other];
      particles[other] = moved;
    }
  uint32_t sum = 0;
  for (int i = 0; i < COUNT; i++)
    sum = sum * 31 + particles[i].history[1] + particles[i].flags;
  return report(sum);
}
