/* A small register machine that runs a random program. */
#include "bench.h"

enum { ADD, XOR, MULTIPLY, SHIFT, LOAD, STORE, SKIP_IF_ODD, OPCODES };
typedef struct { uint8_t opcode, to, from; } Instruction;

enum { LENGTH = 250 };
static Instruction program[LENGTH];
static uint32_t memory[256];

static void run(uint32_t *registers) {
  for (const Instruction *at = program; at < program + LENGTH - 1; at++) {
    uint32_t *to = &registers[at->to], from = registers[at->from];
    switch (at->opcode) {
    case ADD: *to += from + 1; break;
    case XOR: *to ^= from >> 3; break;
    case MULTIPLY: *to *= from | 1; break;
    case SHIFT: *to += from << (*to & 7); break;
    case LOAD: *to += memory[from & 255]; break;
    case STORE: memory[from & 255] = *to; break;
    case SKIP_IF_ODD: at += from & 1; break;
    }
  }
}

int main(void) {
  for (int i = 0; i < LENGTH; i++) {
    program[i].opcode = next_random() % OPCODES;
    program[i].to = next_random() % 8;
    program[i].from = next_random() % 8;
  }
  uint32_t registers[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  for (int round = 0; round < 700 * SCALE; round++)
    run(registers);
  return report(registers[0] ^ registers[5]);
}
