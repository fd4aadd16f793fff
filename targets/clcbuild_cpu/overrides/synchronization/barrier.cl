// Provides: barrier __clc_await_first_item
#include <clc/define.h>

// barriers.py turns this call into a return. One thread runs the whole group, so no fence is needed.
void __clc_suspend(void);

CLC_OVERLOAD void barrier(cl_mem_fence_flags flags) { __clc_suspend(); }

// Work-items leave a barrier in the order of their ids, so the first is always ahead.
void __clc_await_first_item(void) {}
