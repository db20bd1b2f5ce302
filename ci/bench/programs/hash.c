/* CRC-32, FNV-1a and Adler-32 over a buffer. */
#include "bench.h"

static uint8_t data[1 << 15];
static uint32_t table[256];

static uint32_t crc32(const uint8_t *bytes, size_t count) {
  uint32_t crc = ~0u;
  while (count--)
    crc = table[(crc ^ *bytes++) & 255] ^ crc >> 8;
  return ~crc;
}

static uint64_t fnv1a(const uint8_t *bytes, size_t count) {
  uint64_t hash = 14695981039346656037u;
  for (size_t i = 0; i < count; i++)
    hash = (hash ^ bytes[i]) * 1099511628211u;
  return hash;
}

static uint32_t adler32(const uint8_t *bytes, size_t count) {
  uint32_t low = 1, high = 0;
  for (size_t i = 0; i < count; i++) {
    low = (low + bytes[i]) % 65521;
    high = (high + low) % 65521;
  }
  return high << 16 | low;
}

int main(void) {
  for (uint32_t i = 0; i < 256; i++) {
    uint32_t entry = i;
    for (int bit = 0; bit < 8; bit++)
      entry = entry & 1 ? entry >> 1 ^ 0xEDB88320u : entry >> 1;
    table[i] = entry;
  }
  for (size_t i = 0; i < sizeof data; i++)
    data[i] = next_random();
  uint32_t sum = 0;
  for (int round = 0; round < 4 * SCALE; round++) {
    sum += crc32(data, sizeof data) + (fnv1a(data, sizeof data) >> 20) + adler32(data, sizeof data);
    data[sum % sizeof data] ^= 1;
  }
  return report(sum);
}
