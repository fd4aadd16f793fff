#include "twins.h"

kernel void write_past_the_end(global int *out) {
  out[GLOBAL_ID + EITHER(1, 0)] = 1;  // error: out-of-bounds write at byte 1024 of 'out', which has 1024 bytes, in the work-item \(255, 0, 0\)
}

kernel void write_before_the_start(global int *out) {
  out[GLOBAL_ID - EITHER(1, 0)] = 1;  // error: out-of-bounds write at byte -4 of 'out'.*\(0, 0, 0\)
}

kernel void read_past_the_end(global int *out, global const int *in, int n) {
  int sum = in[GLOBAL_ID];
  if (GLOBAL_ID + EITHER(0, 1) < n)
    sum += in[GLOBAL_ID + 1];  // error: out-of-bounds read at byte 1024 of 'in'.*\(255, 0, 0\)
  out[GLOBAL_ID] = sum;
}

kernel void read_of_two_that_are_merged(global int *out, global const int *in) {
  int at = min(GLOBAL_ID, EITHER(255, 254));
  int first = in[at];
  int second = in[at + 1];  // error: out-of-bounds read at byte 1024 of 'in'
  out[GLOBAL_ID] = first * second;
}

kernel void uniform_read_past_the_end(global int *out, global const int *in, int n) {
  out[GLOBAL_ID] = in[n - EITHER(0, 1)];  // error: out-of-bounds read at byte 1024 of 'in'
}

kernel void byte_past_the_end(global int *out, global const uchar *seven_bytes) {
  out[GLOBAL_ID] = seven_bytes[GLOBAL_ID % EITHER(8, 7)];  // error: out-of-bounds read at byte 7 of 'seven_bytes', which has 7 bytes
}

kernel void vector_across_the_end(global int *out, global const int *in) {
  int4 four = vload4(0, in + min(GLOBAL_ID, EITHER(253, 252)));  // error: out-of-bounds read at byte 1024 of 'in'.*\(253, 0, 0\)
  out[GLOBAL_ID] = four.x + four.y + four.z + four.w;
}

kernel void far_away(global int *out, global const int *in) {
  out[GLOBAL_ID] = in[GLOBAL_ID * EITHER(1000000, 1)];  // error: out-of-bounds read at byte 4000000 of 'in'
}

kernel void hoisted_out_of_a_loop(global int *restrict out, global const int *restrict in, int n) {
  int sum = 0;
  for (int step = 0; step < n; step++)
    sum = sum * 3 + in[GLOBAL_ID + EITHER(1, 0)];  // error: out-of-bounds read at byte 1024 of 'in'
  out[GLOBAL_ID] = sum;
}

kernel void in_one_of_two_branches(global int *out) {
  if (GLOBAL_ID % 2)
    out[GLOBAL_ID] = 1;  // either
  else
    out[GLOBAL_ID + EITHER(2, 0)] = 2;  // either: out-of-bounds write at byte 1024 of 'out'
}

kernel void atomic_past_the_end(global int *out, global const int *in) {
  atomic_inc(&out[GLOBAL_ID + EITHER(1, 0)]);  // error: out-of-bounds atomic write at byte 1024 of 'out'
}

static void put(global int *to, int at) {
  to[at] = 1;  // error: out-of-bounds write at byte 1024 of 'out'
}
static void put_next(global int *to, int at) {
  put(to, at + EITHER(1, 0));  // note: 'put' is called here
}
kernel void in_helpers(global int *out) {
  put_next(out, GLOBAL_ID);  // note: 'put_next' is called here
}

__attribute__((noinline)) int get(global const int *from, int at) {
  return from[at];  // error: out-of-bounds read at byte 1024 of 'in'
}
kernel void in_a_helper_that_is_called(global int *out, global const int *in) {
  int first = get(in, GLOBAL_ID);
  out[GLOBAL_ID] = first + get(in, GLOBAL_ID + EITHER(1, 0));  // note: 'get' is called here
}

kernel void in_a_built_in(global int *out, global const int *in) {
  local int tile[128];
  event_t copied = async_work_group_copy(tile, in + GROUP_ID * 128 + EITHER(1, 0), 128, 0);  // error: out-of-bounds read at byte 1024 of 'in'
  wait_group_events(1, &copied);
  out[GLOBAL_ID] = tile[LOCAL_ID];
}

kernel void past_a_local_argument(global int *out, local int *room, local int *more_room) {
  more_room[LOCAL_ID] = 1;
  room[LOCAL_ID + EITHER(1, 0)] = 2;  // error: out-of-bounds write at byte 512 of 'room', which has 512 bytes.*\(127, 0, 0\)
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] = room[1] + more_room[1];
}

kernel void into_a_local_arguments_padding(global int *out, local int *three_ints, local int *room) {
  if (LOCAL_ID < EITHER(4, 3))
    three_ints[LOCAL_ID] = 1;  // error: out-of-bounds write at byte 12 of 'three_ints', which has 12 bytes
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] = three_ints[0];
}

kernel void into_the_next_local_variable(global int *out, global const int *in) {
  local int first[128], second[128];
  int value = in[GLOBAL_ID];
  second[LOCAL_ID] = value;
  first[LOCAL_ID + EITHER(1, 0)] = value;  // error: out-of-bounds write at byte 512 of the local variable 'first', which has 512 bytes
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] = first[1 + LOCAL_ID / 2] + second[LOCAL_ID ^ 1];
}

kernel void into_the_local_variable_before(global int *out, global const int *in) {
  local int first[128], second[128];
  first[LOCAL_ID] = second[LOCAL_ID] = in[GLOBAL_ID];
  barrier(CLK_LOCAL_MEM_FENCE);
  int own = first[LOCAL_ID ^ 1];
  out[GLOBAL_ID] = own + second[(LOCAL_ID ^ 1) - EITHER(1, 0)];  // error: out-of-bounds read at byte -4 of the local variable 'second'
}

constant int primes[5] = {2, 3, 5, 7, 11}, squares[5] = {1, 4, 9, 16, 25};
kernel void past_a_constant(global int *out) {
  int square = squares[GLOBAL_ID % 5];
  out[GLOBAL_ID] = square + primes[GLOBAL_ID % EITHER(6, 5)];  // error: out-of-bounds read at byte 20 of the constant 'primes', which has 20 bytes
}

kernel void past_an_initialised_array(global int *out) {
  const int table[40] = {4, 5, 7, 1, [39] = 3, [20] = 1, 2, 3, 4, 5, 6, 7, 8};
  out[GLOBAL_ID] = table[GLOBAL_ID % EITHER(41, 40)];  // error: out-of-bounds read at byte 160 of the .* 'table', which has 160 bytes
}

kernel void past_a_constant_argument(global int *out, constant int *in) {
  out[GLOBAL_ID] = in[GLOBAL_ID + EITHER(1, 0)];  // error: out-of-bounds read at byte 1024 of 'in'
}

kernel void into_the_next_private_array(global int *out, global const int *in, int n) {
  int low[128], high[128];
  for (int at = 0; at < n / 2; at++)
    high[at] = in[at];
  for (int at = 0; at < n / 2 + EITHER(1, 0); at++)
    low[at] = in[at] + 1;  // error: out-of-bounds write at byte 512 of the private array 'low', which has 512 bytes
  out[GLOBAL_ID] = low[LOCAL_ID] + high[LOCAL_ID];
}

kernel void before_a_private_array(global int *out, global const int *in, int n) {
  int low[128];
  int high[128];
  for (int at = 0; at < n / 2; at++)
    low[at] = in[at], high[at] = in[at + 128];
  out[GLOBAL_ID] = low[LOCAL_ID] + high[LOCAL_ID - EITHER(1, 0)];  // error: out-of-bounds read at byte -4 of the private array 'high'
}

kernel void read_through_null(global int *out, global const int *null, global const int *in) {
  out[GLOBAL_ID] = EITHER(null, in)[GLOBAL_ID];  // error: read through the null pointer 'null', at byte 0
}

kernel void write_through_null(global int *out, global int *null) {
  MEND(if (null))
  null[GLOBAL_ID + 2] = 1;  // error: write through the null pointer 'null', at byte 8
}

kernel void write_to_a_const_argument(global int *out, global const int *in) {
  ((global int *)(size_t)EITHER(in, out))[GLOBAL_ID] = 1;  // error: write to read-only memory at byte 0 of 'in'
}

kernel void misaligned_atomic(global int *out) {
  atomic_add((global int *)((global char *)out + EITHER(2, 4)) + LOCAL_ID, 1);  // error: misaligned atomic write at byte 2 of 'out'
}

kernel void misaligned_uniform_read(global int *out, global const int *in) {
  out[GLOBAL_ID] = *(global const int *)((global const char *)in + in[0] * 4 + EITHER(1, 0));  // error: misaligned read .* of 'in'
}

kernel void outside_an_image(write_only image2d_t picture) {
  if (GLOBAL_ID < EITHER(17, 16))
    write_imagef(picture, (int2)(GLOBAL_ID, 3), (float4)1);  // error: out-of-bounds write at \(16, 3\), outside the image 'picture', which has 16 x 8 pixels
}
