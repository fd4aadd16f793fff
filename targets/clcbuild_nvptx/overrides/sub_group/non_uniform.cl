// Provides: sub_group_non_uniform_reduce_add sub_group_non_uniform_reduce_min sub_group_non_uniform_reduce_max
// Provides: sub_group_non_uniform_reduce_and sub_group_non_uniform_reduce_or sub_group_non_uniform_reduce_xor
#include <clc/define.h>

#if __CLC_SM >= 80
#define ACTIVE 0  // members.py fills this in.
#define REDUCE(T, op, instruction) \
  CLC_OVERLOAD T sub_group_non_uniform_reduce_##op(T value) { return __nvvm_redux_sync_##instruction(value, ACTIVE); }
#define REDUCTIONS(T, least, most) \
  REDUCE(T, add, add) REDUCE(T, min, least) REDUCE(T, max, most) REDUCE(T, and, and) REDUCE(T, or, or) REDUCE(T, xor, xor)

REDUCTIONS(int, min, max)
REDUCTIONS(uint, umin, umax)
#endif
