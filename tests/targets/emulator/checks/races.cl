#include "twins.h"

kernel void missing_barrier(global int *out, global const int *in) {
  local int tile[128];
  tile[LOCAL_ID] = in[GLOBAL_ID];  // race: of the local variable 'tile'
  MEND(barrier(CLK_LOCAL_MEM_FENCE);)
  out[GLOBAL_ID] = tile[127 - LOCAL_ID];  // race
}

kernel void missing_barrier_within_a_wave(global int *out, global const int *in, local int *room) {
  room[LOCAL_ID] = in[GLOBAL_ID];  // race: of 'room'
  MEND(sub_group_barrier(CLK_LOCAL_MEM_FENCE);)
  out[GLOBAL_ID] = room[LOCAL_ID ^ 1];  // race
}

kernel void missing_second_barrier(global int *out, global const int *in, int n) {
  local int tile[128];
  int sum = 0;
  for (int start = 0; start < n; start += 128) {
    tile[LOCAL_ID] = in[start + LOCAL_ID];  // race: of the local variable 'tile'
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += tile[127 - LOCAL_ID];  // race
    MEND(barrier(CLK_LOCAL_MEM_FENCE);)
  }
  out[GLOBAL_ID] = sum;
}

kernel void missing_second_sub_group_barrier(global int *out, global const int *in, int n) {
  local int tile[128];
  int sum = 0;
  for (int start = 0; start < n; start += 128) {
    tile[LOCAL_ID] = in[start + LOCAL_ID];  // race: of the local variable 'tile'
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    sum += tile[LOCAL_ID ^ 1];  // race
    MEND(sub_group_barrier(CLK_LOCAL_MEM_FENCE);)
  }
  out[GLOBAL_ID] = sum;
}

kernel void one_writes_for_all(global int *out, global const int *in) {
  local int shared;
  if (LOCAL_ID == 0)
    shared = in[GROUP_ID];  // race: of the local variable 'shared'
  MEND(barrier(CLK_LOCAL_MEM_FENCE);)
  out[GLOBAL_ID] = shared;  // race
}

kernel void wrong_fence_for_global(global int *out, global int *zeros) {
  zeros[GLOBAL_ID] = LOCAL_ID;  // race: of 'zeros'.*lacks CLK_GLOBAL_MEM_FENCE
  barrier(EITHER(CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE));
  out[GLOBAL_ID] = zeros[GLOBAL_ID ^ 127];  // race
}

kernel void wrong_fence_for_local(global int *out, local int *room) {
  room[LOCAL_ID] = LOCAL_ID;  // race: of 'room'.*lacks CLK_LOCAL_MEM_FENCE
  barrier(EITHER(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
  out[GLOBAL_ID] = room[127 - LOCAL_ID];  // race
}

kernel void two_write_one_element(global int *out) {
  out[GLOBAL_ID / EITHER(2, 1)] = GLOBAL_ID;  // race: at byte 0 of 'out'.*\(1, 0, 0\).*\(0, 0, 0\)
}

kernel void two_write_one_byte(global uchar *bytes) {
  bytes[EITHER(min(GLOBAL_ID, 254), GLOBAL_ID)] = GLOBAL_ID;  // race: at byte 254 of 'bytes'
}

kernel void sum_without_atomics(global int *zeros) {
  EITHER(zeros[0] += 1, atomic_inc(zeros));  // race: at byte 0 of 'zeros'
}

kernel void shift_in_place_of_equal_values(global int *zeros, global int *out) {
  int next = zeros[min(GLOBAL_ID + 1, 255)];  // race: of 'zeros'
  EITHER(zeros, out)[GLOBAL_ID] = next;  // race
}

kernel void groups_write_one_element(global int *out) {
  if (LOCAL_ID == 0)
    out[EITHER(0, GROUP_ID)] = GROUP_ID + 1;  // race: of 'out'.*\(128, 0, 0\).*\(0, 0, 0\).*different groups
}

kernel void barrier_between_groups(global int *out, global int *zeros) {
  zeros[GLOBAL_ID] = 1;  // race: of 'zeros'.*different groups
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[GLOBAL_ID] = zeros[GLOBAL_ID ^ EITHER(128, 64)];  // race
}

kernel void counter_cleared_too_late(global int *out, global const int *in) {
  volatile local int counts[2];
  if (LOCAL_ID < 2)
    counts[LOCAL_ID] = 0;  // race: of the local variable 'counts'
  MEND(barrier(CLK_LOCAL_MEM_FENCE);)
  atomic_inc(&counts[in[GLOBAL_ID] & 1]);  // race
  barrier(CLK_LOCAL_MEM_FENCE);
  out[GLOBAL_ID] = counts[0];
}

kernel void counter_read_too_soon(global int *out) {
  local int count;
  if (LOCAL_ID == 0)
    count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&count);  // race: of the local variable 'count'
  MEND(barrier(CLK_LOCAL_MEM_FENCE);)
  if (LOCAL_ID == 0)
    out[GROUP_ID] = count;  // race
}

kernel void lockstep_beyond_a_wave(global int *out, global const int *in) {
  local int tile[128];
  volatile local int *sums = tile;
  tile[LOCAL_ID] = in[GLOBAL_ID];
  barrier(CLK_LOCAL_MEM_FENCE);
  sums[LOCAL_ID] += 1;  // race: of the local variable 'tile'
  out[GLOBAL_ID] = sums[LOCAL_ID ^ EITHER(64, 16)];  // race
}

#define AT(pointer) ((volatile global atomic_int *)(pointer))

kernel void message_without_release(global int *out, global int *zeros) {
  if (GLOBAL_ID == 0) {
    zeros[1] = 7;  // race: at byte 4 of 'zeros'
    atomic_store_explicit(AT(zeros), 1, EITHER(memory_order_relaxed, memory_order_release));
  } else if (GLOBAL_ID == 128 && atomic_load_explicit(AT(zeros), memory_order_acquire)) {
    out[0] = zeros[1];  // race
  }
}

kernel void message_without_acquire(global int *out, global int *zeros) {
  if (GLOBAL_ID == 0) {
    zeros[1] = 7;  // race: at byte 4 of 'zeros'
    atomic_store_explicit(AT(zeros), 1, memory_order_release);
  } else if (GLOBAL_ID == 128 && atomic_load_explicit(AT(zeros), EITHER(memory_order_relaxed, memory_order_acquire))) {
    out[0] = zeros[1];  // race
  }
}

kernel void atomic_for_one_group_only(global int *zeros) {
  atomic_fetch_add_explicit(AT(zeros), 1, memory_order_relaxed, EITHER(memory_scope_work_group, memory_scope_device));  // race: at byte 0 of 'zeros'
}

kernel void last_group_without_a_fence(global int *out, global int *zeros) {
  local int is_last;
  out[GLOBAL_ID] = 1;  // race: of 'out'
  MEND(mem_fence(CLK_GLOBAL_MEM_FENCE);)
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (LOCAL_ID == 0)
    is_last = atomic_inc(zeros) == 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_last)
    zeros[1 + LOCAL_ID] = out[LOCAL_ID];  // race
}

kernel void lock_without_fences(global int *out, global int *zeros) {
  if (LOCAL_ID % 64)
    return;
  while (atomic_cmpxchg(zeros, 0, 1));
  MEND(mem_fence(CLK_GLOBAL_MEM_FENCE);)
  out[0] += 1;  // race: at byte 0 of 'out'
  MEND(mem_fence(CLK_GLOBAL_MEM_FENCE);)
  atomic_xchg(zeros, 0);
}

kernel void two_locks_for_one_sum(global int *out, global int *zeros) {
  if (LOCAL_ID % 64)
    return;
  volatile global atomic_int *lock = AT(zeros + EITHER(GROUP_ID, 0));
  if (GLOBAL_ID == 192 || GLOBAL_ID == 64) {  // They have nothing to do with the sum, but use the second lock later.
    while (atomic_exchange(AT(zeros + 1), 1));
    atomic_store(AT(zeros + 1), 0);
    return;
  }
  while (atomic_exchange(lock, 1));
  out[0] += 1;  // race: at byte 0 of 'out'
  atomic_store(lock, 0);
}

kernel void wait_for_the_wrong_flag(global int *out, global int *zeros) {
  if (GLOBAL_ID == 0) {
    zeros[2] = 7;  // race: at byte 8 of 'zeros'
    atomic_store(AT(zeros), 1);
  } else if (GLOBAL_ID == 64) {
    atomic_store(AT(zeros + 1), 1);
  } else if (GLOBAL_ID == 128) {
    while (!atomic_load(AT(zeros + EITHER(1, 0))));
    out[0] = zeros[2];  // race
  }
}

kernel void volatile_flag_without_a_fence(global int *out, volatile global int *zeros) {
  if (GLOBAL_ID == 0) {
    out[0] = 7;  // race: at byte 0 of 'out'
    MEND(mem_fence(CLK_GLOBAL_MEM_FENCE);)
    zeros[0] = 1;
  } else if (GLOBAL_ID == 128) {
    while (!zeros[0]);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    out[1] = out[0];  // race
  }
}

kernel void volatile_counter_read_too_soon(global int *out, volatile global int *zeros) {
  atomic_inc(zeros);  // race: at byte 0 of 'zeros'
  if (GLOBAL_ID == 128)
    out[0] = EITHER(*zeros, atomic_add(zeros, 0));  // race
}

kernel void barrier_of_all_groups_without_a_fence(global int *out, global int *zeros, local int *room) {
  room[LOCAL_ID] = GLOBAL_ID;
  out[GLOBAL_ID] = 1;  // race: of 'out'.*different groups
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (LOCAL_ID == 0) {
    MEND(mem_fence(CLK_GLOBAL_MEM_FENCE);)
    atomic_inc(zeros);
    while (atomic_add(zeros, 0) < get_num_groups(0));
  }
  barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
  if (out[GLOBAL_ID ^ 128] + out[GLOBAL_ID ^ 1] != 2 || room[LOCAL_ID ^ 64] != (GLOBAL_ID ^ 64))  // race
    __builtin_trap();
}
