// Provides: sub_group_reduce_add sub_group_reduce_min sub_group_reduce_max
#include <clc/define.h>

#if __CLC_SM >= 80
#define REDUCE(T, op, instruction) \
  CLC_OVERLOAD T sub_group_reduce_##op(T value) { return __nvvm_redux_sync_##instruction(value, ~0u); }

REDUCE(int, add, add) REDUCE(int, min, min) REDUCE(int, max, max)
REDUCE(uint, add, add) REDUCE(uint, min, umin) REDUCE(uint, max, umax)
#endif
