// Provides: __clc_read_lane __clc_scan_step __clc_meet_lanes sub_group_all sub_group_any get_sub_group_local_id
// Provides: __clc_count_lanes __clc_reduce_step
// Every arch gets the `.sync` forms, since its PTX also runs on GPUs whose lanes do not keep in step.
#include <sub_group/lanes.h>

// Lanes that a partial warp lacks count as having exited, so the mask can always name all 32.
#define WARP (~0u)

CLC_OVERLOAD uint get_sub_group_local_id(void) { return __nvvm_read_ptx_sreg_laneid(); }
CLC_OVERLOAD int sub_group_all(int predicate) { return __nvvm_vote_all_sync(WARP, predicate); }
CLC_OVERLOAD int sub_group_any(int predicate) { return __nvvm_vote_any_sync(WARP, predicate); }

uint __clc_read_lane(uint value, uint lane) { return __nvvm_shfl_sync_idx_i32(WARP, value, lane, 31); }

uint __clc_scan_step(uint value, uint identity, uint step) {
  uint below = __nvvm_shfl_sync_up_i32(WARP, value, 1 << step, 0);
  return get_sub_group_local_id() >> step ? below : identity;
}

uint __clc_count_lanes(void) {
  uint computed = get_sub_group_size();
  return __builtin_constant_p(computed) ? computed : __builtin_popcount(__nvvm_vote_ballot_sync(WARP, true));
}

// A shuffle from beyond its last operand gives the lane's own value.
uint __clc_reduce_step(uint value, uint distance, uint count) {
  if (__builtin_constant_p(count) && count == 32) return __nvvm_shfl_sync_bfly_i32(WARP, value, distance, 31);
  return __nvvm_shfl_sync_idx_i32(WARP, value, PARTNER(distance), count - 1);
}

void __clc_meet_lanes(void) { __nvvm_bar_warp_sync(WARP); }
