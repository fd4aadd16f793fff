#include "twins.h"

kernel void barrier_for_some_lanes(global int *out) {
  if (LOCAL_ID < EITHER(16, 128))
    barrier(CLK_LOCAL_MEM_FENCE);  // error: divergent barrier: the work-item \(16, 0, 0\) does not reach it
  out[GLOBAL_ID] = 1;
}

kernel void barrier_for_some_waves(global int *out, local int *room) {
  room[LOCAL_ID] = 1;
  if (LOCAL_ID >= EITHER(64, 0))
    barrier(CLK_LOCAL_MEM_FENCE);  // error: divergent barrier: the work-item \(0, 0, 0\) does not reach it
  out[GLOBAL_ID] = room[127 - LOCAL_ID];
}

kernel void barrier_within_a_reduction(global int *out, global const int *in, int n) {
  local int sums[128];
  if (GLOBAL_ID >= n)
    return;
  sums[LOCAL_ID] = in[GLOBAL_ID];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 64; step; step /= 2) {
    if (LOCAL_ID < step) {
      sums[LOCAL_ID] += sums[LOCAL_ID + step];
      EITHER(barrier(CLK_LOCAL_MEM_FENCE), );  // error: divergent barrier: the work-item \(64, 0, 0\) does not reach it
    }
    MEND(barrier(CLK_LOCAL_MEM_FENCE);)
  }
  if (LOCAL_ID == 0)
    out[GROUP_ID] = sums[0];
}

kernel void barrier_in_a_loop_of_uneven_length(global int *out, global const int *in, int n) {
  int sum = 0;
  for (int at = LOCAL_ID; at < n - EITHER(10, 0); at += 128) {
    sum += in[at];
    barrier(CLK_LOCAL_MEM_FENCE);  // error: divergent barrier: the work-item \(118, 0, 0\) does not reach it
  }
  out[GLOBAL_ID] = sum;
}

kernel void a_barrier_in_each_branch(global int *out, local int *room) {
  if (EITHER(LOCAL_ID, GLOBAL_ID / 2) < 64) {
    room[LOCAL_ID] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);  // error: divergent barrier: the work-item \(64, 0, 0\) does not reach it
    out[GLOBAL_ID] = room[LOCAL_ID ^ 1];
  } else {
    barrier(CLK_LOCAL_MEM_FENCE);  // note: waits at this barrier instead
    atomic_inc(&out[GLOBAL_ID]);
  }
}

static int total(int value) {
  return work_group_reduce_add(value);  // error: divergent barrier
}
kernel void collective_for_some(global int *out) {
  int sum = 0;
  if (LOCAL_ID < EITHER(64, 128))
    sum = total(LOCAL_ID);  // note: 'total' is called here
  out[GLOBAL_ID] = sum;
}

kernel void broadcast_from_a_lane_that_is_elsewhere(global int *out, global const int *in) {
  int value = in[GLOBAL_ID];
  if (get_sub_group_local_id() < EITHER(16, 64))
    value = sub_group_broadcast(value, 20);  // error: shuffle from an inactive lane: lane 20
  out[GLOBAL_ID] = value;
}

kernel void broadcast_from_a_lane_that_has_returned(global int *out, global const int *in) {
  if (get_sub_group_local_id() == 3)
    return;
  out[GLOBAL_ID] = sub_group_broadcast(in[GLOBAL_ID], EITHER(3, 2));  // error: shuffle from an inactive lane: lane 3
}

kernel void trap(global int *out, int n) {
  if (GLOBAL_ID == n - EITHER(1, 0))
    __builtin_trap();  // error: a trap, in the work-item \(255, 0, 0\)
  out[GLOBAL_ID] = 1;
}

static void require(bool holds) {
  if (!holds)
    __builtin_trap();  // error: a trap, in the work-item \(100, 0, 0\)
}
kernel void trap_in_a_helper(global int *out) {
  require(LOCAL_ID < EITHER(100, 128));  // note: 'require' is called here
  out[GLOBAL_ID] = 1;
}

kernel void flag_that_nobody_sets(volatile global int *zeros) {
  while (*zeros == EITHER(0, 1));  // error: deadlock: every work-item
}

kernel void wait_that_counts_its_trips(global int *out, volatile global int *zeros) {
  long trips = 0;
  while (LOCAL_ID == 0 && *zeros == EITHER(0, 1))  // error: deadlock: every work-item
    trips++;
  out[GLOBAL_ID] = trips;
}

kernel void lock_that_nobody_gives_back(global int *zeros) {
  if (LOCAL_ID % 64 == 0) {
    while (atomic_cmpxchg(zeros, 0, 1));  // error: deadlock: every work-item
    MEND(atomic_xchg(zeros, 0);)
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}

kernel void waiting_round_a_barrier(global int *out, local int *room) {
  room[LOCAL_ID] = EITHER(0, 1);
  do
    barrier(CLK_LOCAL_MEM_FENCE);
  while (!room[5]);  // error: deadlock: every work-item
  out[GLOBAL_ID] = 1;
}

kernel void groups_that_wait_for_each_other(volatile global int *zeros) {
  if (LOCAL_ID == 0) {
    MEND(atomic_inc(zeros + 1 - GROUP_ID);)
    while (!zeros[GROUP_ID]);  // error: deadlock: .* the work-item \(0, 0, 0\) waits here
    atomic_inc(zeros + 1 - GROUP_ID);
  }
}
