// Provides: sub_group_shuffle sub_group_shuffle_xor sub_group_shuffle_up sub_group_shuffle_down __clc_ballot
// Provides: sub_group_non_uniform_all sub_group_non_uniform_any
// These may be reached by only some of a warp's lanes.
#include <sub_group/masks.h>

#define ACTIVE 0  // members.py fills this in.

#define SHUFFLE(name, mode, last)                                       \
  CLC_OVERLOAD uint name(uint value, uint operand) {                    \
    return __nvvm_shfl_sync_##mode##_i32(ACTIVE, value, operand, last); \
  }

SHUFFLE(sub_group_shuffle, idx, 31)
SHUFFLE(sub_group_shuffle_xor, bfly, 31)
SHUFFLE(sub_group_shuffle_down, down, 31)
SHUFFLE(sub_group_shuffle_up, up, 0)

Lanes __clc_ballot(bool predicate) { return __nvvm_vote_ballot_sync(ACTIVE, predicate); }
CLC_OVERLOAD int sub_group_non_uniform_all(int predicate) { return __nvvm_vote_all_sync(ACTIVE, predicate); }
CLC_OVERLOAD int sub_group_non_uniform_any(int predicate) { return __nvvm_vote_any_sync(ACTIVE, predicate); }
