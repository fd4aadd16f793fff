// Provides: __clc_read_lane __clc_scan_step __clc_meet_lanes sub_group_all sub_group_any get_sub_group_local_id
// Provides: __clc_ballot __clc_count_lanes
#include <sub_group/masks.h>

#if __CLC_SUB_GROUP_SIZE == 64
#define BALLOT __builtin_amdgcn_ballot_w64
#else
#define BALLOT __builtin_amdgcn_ballot_w32
#endif

CLC_OVERLOAD uint get_sub_group_local_id(void) {
  uint low = __builtin_amdgcn_mbcnt_lo(~0u, 0);
  return __CLC_SUB_GROUP_SIZE == 64 ? __builtin_amdgcn_mbcnt_hi(~0u, low) : low;
}

CLC_OVERLOAD int sub_group_all(int predicate) { return BALLOT(!predicate) == 0; }
CLC_OVERLOAD int sub_group_any(int predicate) { return BALLOT(predicate) != 0; }

Lanes __clc_ballot(bool predicate) { return BALLOT(predicate); }

uint __clc_count_lanes(void) {
  uint computed = get_sub_group_size();
  return __builtin_constant_p(computed) ? computed : __builtin_popcountg(ACTIVE_LANES);
}

uint __clc_read_lane(uint value, uint lane) { return __builtin_amdgcn_readlane(value, lane); }

#if defined(__GFX6__) || defined(__GFX7__)
// With no DPP, the upper half of each block of lanes takes the last lane of the lower half, by masks on its id.
#define IN_ROW(distance) \
  (below = __builtin_amdgcn_ds_swizzle(value, 32 - 2 * distance | (distance - 1) << 5), \
   lane & distance ? below : identity)
#else
// DPP's row_shr moves values up within rows of 16 lanes, and leaves the first lanes as they were.
#define IN_ROW(distance) __builtin_amdgcn_update_dpp(identity, value, 0x110 + distance, 0xf, 0xf, false)
#endif

uint __clc_scan_step(uint value, uint identity, uint step) {
  uint lane = get_sub_group_local_id(), below;
  switch (step) {
    case 0: return IN_ROW(1);
    case 1: return IN_ROW(2);
    case 2: return IN_ROW(4);
    case 3: return IN_ROW(8);
    case 4:
      below = __clc_read_lane(value, 15);
      if (__CLC_SUB_GROUP_SIZE == 64) {
        uint third_row = __clc_read_lane(value, 47);
        below = lane & 32 ? third_row : below;
      }
      return lane & 16 ? below : identity;
    default: below = __clc_read_lane(value, 31); return lane & 32 ? below : identity;
  }
}

void __clc_meet_lanes(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
