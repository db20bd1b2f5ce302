/* Bodies under gravity in doubles, and the Mandelbrot set in floats. */
#include "bench.h"

enum { BODIES = 8 };
static double place[BODIES][3], speed[BODIES][3], mass[BODIES];

static double square_root(double x) {
  double guess = (x + 1) / 2;
  for (int i = 0; i < 8; i++)
    guess = (guess + x / guess) / 2;
  return guess;
}

static void advance(double time) {
  for (int i = 0; i < BODIES; i++)
    for (int j = 0; j < i; j++) {
      double delta[3], square = 0.01;
      for (int k = 0; k < 3; k++) {
        delta[k] = place[i][k] - place[j][k];
        square += delta[k] * delta[k];
      }
      double pull = time / (square * square_root(square));
      for (int k = 0; k < 3; k++) {
        speed[i][k] -= delta[k] * mass[j] * pull;
        speed[j][k] += delta[k] * mass[i] * pull;
      }
    }
  for (int i = 0; i < BODIES; i++)
    for (int k = 0; k < 3; k++)
      place[i][k] += time * speed[i][k];
}

static int escape_time(float real, float imaginary) {
  float x = 0, y = 0;
  int time = 0;
  for (; time < 60 && x * x + y * y < 4; time++) {
    float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  return time;
}

int main(void) {
  for (int i = 0; i < BODIES; i++) {
    mass[i] = 1 + next_random() % 100 / 50.0;
    for (int k = 0; k < 3; k++)
      place[i][k] = next_random() % 1000 / 200.0;
  }
  for (int step = 0; step < 600 * SCALE; step++)
    advance(0.001);
  uint32_t sum = (int32_t)(place[0][0] * 1000);
  for (int row = 0; row < 60 * SCALE; row++)
    for (int column = 0; column < 80; column++)
      sum += escape_time(column / 30.0f - 2, row / (30.0f * SCALE) - 1);
  return report(sum);
}
