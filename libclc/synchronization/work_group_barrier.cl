// Provides: work_group_barrier __clc_await_first_item
#include <clc/define.h>

CLC_OVERLOAD void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }

CLC_OVERLOAD void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  bool wider = flags & ~CLK_LOCAL_MEM_FENCE && (scope == memory_scope_device || scope == memory_scope_all_devices);
  if (wider) atomic_work_item_fence(flags, memory_order_release, scope);
  barrier(flags);
  if (wider) atomic_work_item_fence(flags, memory_order_acquire, scope);
}

void __clc_await_first_item(void) { barrier(CLK_LOCAL_MEM_FENCE); }
