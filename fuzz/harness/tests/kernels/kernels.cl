// Each kernel reads 16 numbers from `in`, as a row or a 4 by 4 matrix, and writes to `out`.
#include "builtins.h"

#define SHAPE(x, y) __attribute__((reqd_work_group_size(x, y, 1)))

kernel SHAPE(2, 2) void square(global const int *in, global int *out) {
  local int left[2][2], right[2][2];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  int sum = 0;
  for (int tile = 0; tile < 4; tile += 2) {
    left[y][x] = in[row * 4 + tile + x];
    right[y][x] = in[(tile + y) * 4 + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 2; k++) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * 4 + column] = sum;
}

kernel SHAPE(2, 2) void transpose(global const int *in, global int *out) {
  local int tile[2][3];
  int x = get_local_id(0), y = get_local_id(1);
  tile[y][x] = in[get_global_id(1) * 4 + get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(get_group_id(0) * 2 + y) * 4 + get_group_id(1) * 2 + x] = tile[x][y];
}

kernel void reduce(global const int *in, global int *out) {
  local int partial[8];
  int id = get_local_id(0);
  partial[id] = in[get_global_id(0)];
  for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < stride) partial[id] += partial[id + stride];
  }
  if (id == 0) out[get_group_id(0)] = partial[0];
}

kernel void scan(global const int *in, global int *out) {
  local int sums[8];
  int id = get_local_id(0);
  sums[id] = in[get_global_id(0)];
  for (int distance = 1; distance < get_local_size(0); distance *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int earlier = id >= distance ? sums[id - distance] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[id] += earlier;
  }
  out[get_global_id(0)] = sums[id];
}

kernel SHAPE(8, 1) void histogram(global const int *in, global int *out) {
  local int bins[4];
  int id = get_local_id(0);
  if (id < 4) bins[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[in[get_global_id(0)] & 3], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < 4) atomic_add(&out[id], bins[id]);
}

kernel void stencil(global const int *in, global int *out) {
  local int halo[10];
  int id = get_local_id(0), at = get_global_id(0), size = get_local_size(0);
  halo[id + 1] = in[at];
  if (id == 0) halo[0] = at > 0 ? in[at - 1] : 0;
  if (id == size - 1) halo[size + 1] = at < 15 ? in[at + 1] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[at] = halo[id] + 2 * halo[id + 1] + halo[id + 2];
}

kernel void saxpy(global const int *in, global int *out) {
  int at = get_global_id(0);
  out[at] = 2.5f * in[at] + at;
}

kernel SHAPE(8, 1) void sort(global const int *in, global int *out) {
  local int keys[8];
  int id = get_local_id(0);
  keys[id] = in[get_global_id(0)];
  for (int size = 2; size <= 8; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      int other = id ^ stride;
      if (other > id && (keys[id] > keys[other]) == ((id & size) == 0)) {
        int key = keys[id];
        keys[id] = keys[other];
        keys[other] = key;
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = keys[id];
}

kernel void median(global const int *in, global int *out) {
  int at = get_global_id(0), window[3];
  for (int i = 0; i < 3; i++) {
    int j = i;
    for (; j > 0 && window[j - 1] > in[(at + i) % 16]; j--) window[j] = window[j - 1];
    window[j] = in[(at + i) % 16];
  }
  out[at] = window[1];
}

constant int weights[4] = {1, -2, 3, 5};

kernel void convolve(global const int *in, global int *out) {
  int at = get_global_id(0), sum = 0;
  for (int i = 0; i < 4; i++) sum += weights[i] * in[(at + i) % 16];
  out[at] = sum;
}
