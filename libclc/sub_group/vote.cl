// Provides: sub_group_elect sub_group_non_uniform_all sub_group_non_uniform_any sub_group_non_uniform_all_equal
// Provides: sub_group_broadcast_first
#include <sub_group/masks.h>

CLC_OVERLOAD int sub_group_elect(void) { return (ACTIVE_LANES & LANES_BELOW) == 0; }
CLC_OVERLOAD int sub_group_non_uniform_all(int predicate) { return __clc_ballot(!predicate) == 0; }
CLC_OVERLOAD int sub_group_non_uniform_any(int predicate) { return __clc_ballot(predicate) != 0; }

CLC_OVERLOAD uint sub_group_broadcast_first(uint value) {
  return sub_group_non_uniform_broadcast(value, LOWEST(ACTIVE_LANES));
}

#define BROADCAST_FIRST(T) \
  CLC_OVERLOAD T sub_group_broadcast_first(T value) { return MOVED(T, sub_group_broadcast_first, value); }

#define ALL_EQUAL(T)                                                            \
  CLC_OVERLOAD int sub_group_non_uniform_all_equal(T value) {                   \
    return sub_group_non_uniform_all(value == sub_group_broadcast_first(value)); \
  }

EACH_TYPE_BUT_UINT(BROADCAST_FIRST)
CLC_EACH_TYPE(ALL_EQUAL)
