// Provides: sub_group_shuffle sub_group_shuffle_xor sub_group_non_uniform_broadcast sub_group_broadcast_first
#include <sub_group/masks.h>

CLC_OVERLOAD uint sub_group_non_uniform_broadcast(uint value, uint lane) { return __clc_read_lane(value, lane); }
CLC_OVERLOAD uint sub_group_broadcast_first(uint value) { return __builtin_amdgcn_readfirstlane(value); }

#if !defined(__GFX6__) && !defined(__GFX7__)
CLC_OVERLOAD uint sub_group_shuffle(uint value, uint lane) {
#if __CLC_SUB_GROUP_SIZE == 64 && !defined(__GFX8__) && !defined(__GFX9__)
  // On gfx10 and gfx11 the instruction stays within each half of the wave.
  if (__clc_ballot((lane ^ get_sub_group_local_id()) & 32)) return __clc_shuffle_by_reading(value, lane);
#endif
  return __builtin_amdgcn_ds_bpermute(4 * lane, value);
}

#define DPP(control) __builtin_amdgcn_mov_dpp(value, control, 0xf, 0xf, true)
#define SWIZZLE(mask) __builtin_amdgcn_ds_swizzle(value, (mask) << 10 | 31)
#define IN_FOURS(mask) DPP((0 ^ mask) | (1 ^ mask) << 2 | (2 ^ mask) << 4 | (3 ^ mask) << 6)

// The steps of a butterfly need no address, and those that DPP has do not go through the local memory's crossbar.
CLC_OVERLOAD uint sub_group_shuffle_xor(uint value, uint mask) {
  switch (__builtin_constant_p(mask) ? mask : 0) {
    case 1: return IN_FOURS(1);
    case 2: return IN_FOURS(2);
    case 4: return SWIZZLE(4);
    case 8: return DPP(0x128);  // A row of 16, rotated by 8.
    case 16: return SWIZZLE(16);
    default: return sub_group_shuffle(value, get_sub_group_local_id() ^ mask);
  }
}
#endif
