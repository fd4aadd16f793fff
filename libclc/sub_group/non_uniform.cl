// Provides: sub_group_non_uniform_(?:reduce|scan_(?P<SCAN>inclusive|exclusive))_(?P<OP>add|mul|min|max|(?P<BITWISE>and|or|xor))
// Provides: sub_group_(?P<CLUSTERED>clustered)_reduce_(?P<OP>add|mul|min|max|(?P<BITWISE>and|or|xor))
// Clusters double at each step. Every active lane holds its cluster's total, so any active lane of the neighbouring
// cluster can give that one's.
#include <sub_group/masks.h>

#ifdef SCAN
#define RESULT SCAN
#else
#define RESULT total
#endif

#ifdef CLUSTERED
#define PARAMETERS(T) T value, uint size
#define SIZE size
#else
#define PARAMETERS(T) T value
#define SIZE get_max_sub_group_size()
#endif

// Where the lanes are all active, the partners are known in advance, and hardware has quicker ways to reach them.
#define DEFINE(T)                                                                                       \
  __attribute__((always_inline)) CLC_STATIC T combine(T total, uint size, Lanes active, bool whole) {   \
    uint lane = get_sub_group_local_id();                                                               \
    T inclusive = total, exclusive = IDENTITY(T);                                                       \
    _Pragma("unroll") for (uint half_size = 1; half_size < get_max_sub_group_size(); half_size *= 2) {  \
      if (half_size >= size) continue;                                                                  \
      Lanes neighbours = active & CLUSTER(lane ^ half_size, half_size);                                 \
      T other = whole ? sub_group_shuffle_xor(total, half_size)                                         \
                      : sub_group_shuffle(total, LOWEST(neighbours ? neighbours : THIS_LANE));          \
      bool counts = whole || neighbours, precedes = counts && lane & half_size;                         \
      total = counts ? COMBINE(T, total, other) : total;                                                \
      inclusive = precedes ? COMBINE(T, other, inclusive) : inclusive;                                  \
      exclusive = precedes ? COMBINE(T, other, exclusive) : exclusive;                                  \
    }                                                                                                   \
    return RESULT;                                                                                      \
  }                                                                                                     \
  CLC_OVERLOAD T CLC_NAME(PARAMETERS(T)) {                                                              \
    Lanes active = ACTIVE_LANES;                                                                        \
    return active == ALL_LANES ? combine(value, SIZE, active, true) : combine(value, SIZE, active, false); \
  }

EACH_WIDE_INTEGER(DEFINE)
#ifndef BITWISE
CLC_EACH_FLOAT(DEFINE)
#endif
