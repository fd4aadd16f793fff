// Provides: sub_group_reduce_(?P<OP>add|min|max)
// DPP gathers each row of 16 lanes into its first, and the rows are read into scalar registers.
#include <sub_group/lanes.h>

// row_shl moves values down within rows, and leaves `identity` where the lane that it would read is missing.
#define FROM_ABOVE(word, T, distance) \
  __builtin_amdgcn_update_dpp(AS_WORDS(T, IDENTITY(T)).word, AS_WORDS(T, value).word, 0x100 + distance, 0xf, 0xf, false)
#define GATHER(T, distance) (above = BY_WORDS(T, FROM_ABOVE, T, distance), value = COMBINE(T, above, value))

#define DEFINE(T)                                                                 \
  CLC_OVERLOAD T CLC_NAME(T value) {                                              \
    T above;                                                                      \
    GATHER(T, 1), GATHER(T, 2), GATHER(T, 4), GATHER(T, 8);                       \
    uint count = __clc_count_lanes();                                             \
    T result = MOVED(T, __clc_read_lane, value, 0);                               \
    _Pragma("unroll") for (uint row = 16; row < get_max_sub_group_size(); row += 16) { \
      T total = MOVED(T, __clc_read_lane, value, row < count ? row : 0);          \
      result = row < count ? COMBINE(T, result, total) : result;                  \
    }                                                                             \
    return result;                                                                \
  }

#if !defined(__GFX6__) && !defined(__GFX7__)
EACH_COLLECTIVE_TYPE(DEFINE)
#endif
