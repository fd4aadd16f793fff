// The group's scratch memory has two halves, each with 8 bytes for every sub-group. What goes through a barrier is
// written to one half before it and read after it, and the next barrier takes the other half. So a work-item that runs
// ahead into the next function writes nothing that others may still be reading, and no second barrier is needed.
#pragma once
#include <clc/context.h>

// A word of the work-item's own, which the host supplies. It starts as 0.
__private uint *__clc_group_turn(void);

static inline __local void *next_half(void) {
  __private uint *turn = __clc_group_turn();
  *turn ^= 1024 / __CLC_SUB_GROUP_SIZE;
  return (__local ulong *)__clc_group_scratch() + *turn;
}
