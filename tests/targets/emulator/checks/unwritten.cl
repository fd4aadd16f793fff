#include "twins.h"

kernel void half_a_tile(global int *out, global const int *in) {
  local int tile[128];
  if (LOCAL_ID < EITHER(64, 128))
    tile[LOCAL_ID] = in[GLOBAL_ID];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] = tile[LOCAL_ID ^ 1];  // error: uninitialised .* at byte 260 of the local variable 'tile'.*\(64, 0, 0\)
}

static int first_of(local const int *values) {
  return values[LOCAL_ID ^ 1];  // error: uninitialised memory: nothing ever writes the local variable 'tile'
}
kernel void tile_that_nothing_writes(global int *out) {
  local int tile[128];
  MEND(tile[LOCAL_ID] = LOCAL_ID;)
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] = first_of(tile);
}

kernel void sum_that_never_started(global int *out, global const int *in, local int *room) {
  MEND(room[LOCAL_ID] = 0;)
  room[LOCAL_ID] += in[GLOBAL_ID];  // error: uninitialised .* at byte 4 of 'room'
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] = room[LOCAL_ID ^ 1];  // note: the value is stored here
}

kernel void histogram_that_is_not_cleared(global int *out, global const int *in, local int *room) {
  MEND(room[LOCAL_ID] = 0;)
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&room[LOCAL_ID ^ 1]);  // error: uninitialised .* of 'room'
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&out[LOCAL_ID], room[LOCAL_ID]);  // note: the value is stored here
}

kernel void largest_of_unwritten(global float *reals, local float *real_room) {
  if (LOCAL_ID < EITHER(127, 128))
    real_room[LOCAL_ID] = LOCAL_ID;
  barrier(CLK_LOCAL_MEM_FENCE);
  float other = real_room[LOCAL_ID | 1];  // error: uninitialised .* at byte 508 of 'real_room'
  reals[GLOBAL_ID] = fmax(other, 3);  // note: the value is stored here
}

kernel void branch_on_unwritten(global int *out, local int *room) {
  MEND(room[LOCAL_ID] = LOCAL_ID;)
  barrier(CLK_LOCAL_MEM_FENCE);
  if (room[LOCAL_ID ^ 1] == 5)  // error: uninitialised .* of 'room'.*decides a branch
    out[GLOBAL_ID] = 1;
}

kernel void unwritten_index(global int *out, global const int *in, local int *room) {
  MEND(room[LOCAL_ID] = LOCAL_ID;)
  barrier(CLK_LOCAL_MEM_FENCE);
  int at = room[LOCAL_ID ^ 1] & 127;  // error: uninitialised .* of 'room'
  out[GLOBAL_ID] = in[at];  // note: the value is used here as an address
}

kernel void copy_of_an_empty_array(global int *out, global const int *empty, global const int *in) {
  out[GLOBAL_ID] = EITHER(empty, in)[GLOBAL_ID];  // error: uninitialised .* at byte 0 of 'empty'
}

kernel void adding_to_an_empty_array(global float *empty_reals) {
  empty_reals[GLOBAL_ID] EITHER(+=, =) 1;  // error: uninitialised .* at byte 0 of 'empty_reals'
}

kernel void zero_times_an_empty_array(global float *empty_reals, int n) {
  float beta = n - 256, scaled = EITHER(true, beta != 0) ? beta * empty_reals[GLOBAL_ID] : 0;  // error: uninitialised .* of 'empty_reals'
  empty_reals[GLOBAL_ID] = scaled + 1;  // note: the value is stored here
}

kernel void counting_in_an_empty_array(global int *empty) {
  MEND(atomic_xchg(&empty[GLOBAL_ID], 0);)
  atomic_inc(&empty[GLOBAL_ID]);  // error: uninitialised .* of 'empty'
}

kernel void through_a_private_array(global int *out, global const int *empty, global const int *in, int n) {
  int own[128];
  for (int at = 0; at < n / 2; at++)
    own[at] = in[at];
  own[GLOBAL_ID % 64] = empty[GLOBAL_ID];  // error: uninitialised .* of 'empty'
  out[GLOBAL_ID] = own[in[GLOBAL_ID] % 64 + EITHER(0, 64)];  // note: the value is stored here
}

kernel void through_a_reduction(global int *out, local int *room) {
  if (LOCAL_ID != EITHER(70, 128))
    room[LOCAL_ID] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  int own = room[LOCAL_ID ^ 1];  // error: uninitialised .* at byte 280 of 'room'
  out[GLOBAL_ID] = work_group_reduce_add(own);
}
