// Provides: work_group_broadcast work_group_all work_group_any
#include <sub_group/lanes.h>
#include <work_group/scratch.h>

#define DEFINE(T)                                                              \
  CLC_OVERLOAD T work_group_broadcast(T value, size_t x) {                     \
    __local T *shared = next_half();                                           \
    if (get_local_linear_id() == x) *shared = value;                           \
    barrier(CLK_LOCAL_MEM_FENCE);                                              \
    return *shared;                                                            \
  }                                                                            \
  CLC_OVERLOAD T work_group_broadcast(T value, size_t x, size_t y) {           \
    return work_group_broadcast(value, x + get_local_size(0) * y);             \
  }                                                                            \
  CLC_OVERLOAD T work_group_broadcast(T value, size_t x, size_t y, size_t z) { \
    return work_group_broadcast(value, x, y + get_local_size(1) * z);          \
  }

EACH_COLLECTIVE_TYPE(DEFINE)

CLC_OVERLOAD int work_group_all(int predicate) { return work_group_reduce_min((uint)(predicate != 0)); }
CLC_OVERLOAD int work_group_any(int predicate) { return work_group_reduce_max((uint)(predicate != 0)); }
