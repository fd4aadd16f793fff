// Kernels that are right, and that a checker of machine code might take for wrong.
#include "twins.h"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void widened_loads(global int *out, global const uchar *seven_bytes, global const int *three_numbers) {
  int3 three = vload3(0, three_numbers);
  out[GLOBAL_ID] = three.x + three.y * three.z + seven_bytes[6] + vload3(1, seven_bytes + 1).z;
}

typedef struct __attribute__((aligned(16))) { int x, y, z, flag; } Point;
kernel void load_widened_over_anothers_member(global int *out) {
  local Point points[128];
  points[LOCAL_ID] = (Point){LOCAL_ID, 1, 2, 3};
  barrier(CLK_LOCAL_MEM_FENCE);
  points[LOCAL_ID].flag = 1;
  local Point *other = &points[LOCAL_ID ^ 1];
  out[GLOBAL_ID] = other->x * other->y + other->z;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] += other->flag;
}

kernel void load_taken_out_of_its_condition(global int *out, global const int *in) {
  local int own;
  if (LOCAL_ID == 100)
    own = in[0];
  out[GLOBAL_ID] = 1;
  mem_fence(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] += LOCAL_ID == 100 ? own : 0;
}

kernel void neighbouring_bytes(global uchar *bytes, local uchar *room) {
  room[LOCAL_ID] = bytes[GLOBAL_ID] += 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  bytes[GLOBAL_ID] += room[LOCAL_ID ^ 1];
}

kernel void atomics_on_halves(global half *empty_halves) {
  if (GLOBAL_ID >= 255)
    return;
  empty_halves[GLOBAL_ID] = 1;
  if (GLOBAL_ID % 2 == 0)
    atomic_fetch_max_explicit((volatile global atomic_half *)&empty_halves[GLOBAL_ID], (half)2, memory_order_relaxed);
}

kernel void float_sum_by_compare_and_swap(global float *reals) {
  float seen = *reals, expected;
  do {
    expected = seen;
    seen = as_float(atomic_cmpxchg((volatile global int *)reals, as_int(expected), as_int(expected + 1)));
  } while (as_int(seen) != as_int(expected));
}

kernel void all_store_the_same(global int *out, global int *zeros, local int *room) {
  zeros[0] = 1;
  room[0] = 7;
  out[GLOBAL_ID] = zeros[0] + room[GLOBAL_ID / 256];
}

kernel void reduction_in_lockstep(global int *out, global const int *in) {
  local int tile[128];
  tile[LOCAL_ID] = in[GLOBAL_ID];
  barrier(CLK_LOCAL_MEM_FENCE);
  volatile local int *sums = tile;
  if (LOCAL_ID < 16)
    for (int step = 16; step; step /= 2)
      sums[LOCAL_ID] += sums[LOCAL_ID + step];
  if (LOCAL_ID == 0)
    out[GROUP_ID] = tile[0];
}

kernel __attribute__((reqd_work_group_size(32, 1, 1))) void group_of_one_wave(global int *out, local int *room) {
  for (int turn = 0; turn < 3; turn++) {
    room[LOCAL_ID] = turn + LOCAL_ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[GLOBAL_ID] += room[31 - LOCAL_ID];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

typedef struct { char tag; int count; short items[3]; } Padded;
kernel void copy_with_padding(global Padded *records) {
  local Padded tile[128];
  tile[LOCAL_ID].tag = 1, tile[LOCAL_ID].count = 1, tile[LOCAL_ID].items[0] = LOCAL_ID;
  barrier(CLK_LOCAL_MEM_FENCE);
  Padded copy = tile[LOCAL_ID ^ 1];
  copy.count++;
  records[GLOBAL_ID] = copy;
}

kernel void copy_of_vectors_of_three(global float3 *triples) {
  local float parts[4 * 128] __attribute__((aligned(16)));
  for (int axis = 0; axis < 3; axis++)
    parts[4 * LOCAL_ID + axis] = axis;
  barrier(CLK_LOCAL_MEM_FENCE);
  triples[GLOBAL_ID] = ((local float3 *)parts)[LOCAL_ID ^ 1];
}

kernel void part_of_an_empty_vector(global int4 *empty) {
  if (GLOBAL_ID < 64)
    empty[GLOBAL_ID].xz = (int2)(1, 2);
}

kernel void unwritten_values_left_unused(global int *out, global const int *empty, local int *room, int n) {
  room[LOCAL_ID] = empty[GLOBAL_ID];
  barrier(CLK_LOCAL_MEM_FENCE);
  int junk = room[LOCAL_ID ^ 1];
  out[GLOBAL_ID] = select(junk * 3, 1, n > 0) + (junk & n - 256) + (junk << 8 & n - 1);
}

kernel void written_bytes_of_a_word(global int *out, local uchar *room) {
  room[4 * LOCAL_ID] = 1, room[4 * LOCAL_ID + 2] = 2;
  barrier(CLK_LOCAL_MEM_FENCE);
  uchar4 four = ((local uchar4 *)room)[LOCAL_ID ^ 1];
  out[GLOBAL_ID] = four.x < four.z ? four.x + four.z : 0;
}

kernel void return_before_barriers(global int *out, local int *room, int n) {
  if (LOCAL_ID >= 100) {
    out[GLOBAL_ID] = 0;
    return;
  }
  int sum = 0;
  for (int turn = 0; turn < n; turn += 64) {
    room[LOCAL_ID] = turn;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += room[99 - LOCAL_ID];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[GLOBAL_ID] = sum;
}

kernel void return_between_barriers(global int *out, local int *room) {
  room[LOCAL_ID] = 1;
  for (int step = 64; step; step /= 2) {
    int parts[2] = {step, LOCAL_ID};
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LOCAL_ID >= step) {
      out[GLOBAL_ID] = parts[room[LOCAL_ID] & 1];
      return;
    }
    room[LOCAL_ID] += room[LOCAL_ID + step];
  }
  out[GLOBAL_ID] = room[0];
}

static void exchange(global int *out, local int *room) {
  if (LOCAL_ID < 100) {
    room[LOCAL_ID] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[GLOBAL_ID] = room[99 - LOCAL_ID];
  }
}
kernel void condition_round_the_rest(global int *out, local int *room) {
  out[GLOBAL_ID] = 0;
  exchange(out, room);
}

kernel void collectives_in_a_partial_wave(global int *out) {
  out[GLOBAL_ID] = sub_group_scan_inclusive_add(LOCAL_ID) + work_group_reduce_max(LOCAL_ID) + sub_group_reduce_min(1.0f * LOCAL_ID);
}

kernel void message_within_a_group(global int *out, local int *room) {
  volatile local atomic_int *flag = (volatile local atomic_int *)room;
  if (LOCAL_ID == 0)
    room[0] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LOCAL_ID == 127) {
    room[1] = 7;
    atomic_store_explicit(flag, 1, memory_order_release, memory_scope_work_group);
  } else if (LOCAL_ID == 0) {
    while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_work_group));
    out[GROUP_ID] = room[1];
  }
}

kernel void wait_that_gives_up(global int *out, volatile global int *zeros, int n) {
  int trips = 0;
  while (GLOBAL_ID == 0 && !*zeros && trips != n * 2500)
    trips++;
  out[GLOBAL_ID] = trips;
}

kernel void fence_and_a_barrier_for_local_memory(global int *out, global int *zeros) {
  local int is_last;
  out[GLOBAL_ID] = 1;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LOCAL_ID == 0)
    is_last = atomic_inc(zeros) == 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_last)
    zeros[1 + LOCAL_ID] = out[127 - LOCAL_ID] + out[255 - LOCAL_ID];
}

kernel void lock_given_back_by_a_volatile_store(global int *out, volatile global int *zeros) {
  if (LOCAL_ID % 64)
    return;
  while (*zeros || atomic_cmpxchg(zeros, 0, 1));
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  out[0] += 1;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  *zeros = 0;
}

kernel void look_back_with_flag_and_sum_in_one_word(global int *out, volatile global int *zeros) {
  if (LOCAL_ID)
    return;
  int before = 0;
  while (GROUP_ID && !((before = zeros[GROUP_ID - 1]) & 1));
  zeros[GROUP_ID] = (before | 1) + 2 * out[GROUP_ID];
}

kernel void look_before_an_atomic_maximum(volatile global int *zeros, global const int *in) {
  if (in[GLOBAL_ID] > *zeros)
    atomic_max(zeros, in[GLOBAL_ID]);
}

kernel void message_handed_on_within_a_group(global int *out, global atomic_int *zeros) {
  local atomic_int flag;
  if (LOCAL_ID == 0)
    atomic_init(&flag, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (GLOBAL_ID == 0) {
    out[0] = 7;
    atomic_store(zeros, 1);
  } else if (GLOBAL_ID == 128) {
    while (!atomic_load(zeros));
    atomic_store_explicit(&flag, 1, memory_order_release, memory_scope_work_group);
  } else if (GLOBAL_ID == 192) {
    while (!atomic_load_explicit(&flag, memory_order_acquire, memory_scope_work_group));
    out[1] = out[0];
  }
}
