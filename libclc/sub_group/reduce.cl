// Provides: sub_group_reduce_(?P<OP>add|(?P<IDEMPOTENT>min|max))
// A butterfly, from the greatest distance down. Each lane reads the lowest of those that have what it needs, which
// exists if any of them does.
#include <sub_group/lanes.h>

#ifdef IDEMPOTENT
#define COUNTS(distance) true
#else
#define COUNTS(distance) (PARTNER(distance) < count)
#endif

#define DEFINE(T)                                                                                    \
  CLC_OVERLOAD T CLC_NAME(T value) {                                                                 \
    uint count = __clc_count_lanes();                                                                \
    _Pragma("unroll") for (uint distance = get_max_sub_group_size() / 2; distance; distance /= 2) { \
      T other = MOVED(T, __clc_reduce_step, value, distance, count);                                 \
      if (COUNTS(distance)) value = COMBINE(T, value, other);                                        \
    }                                                                                                \
    return value;                                                                                    \
  }

EACH_COLLECTIVE_TYPE(DEFINE)
