// Provides: __clc_read_lane __clc_scan_step sub_group_all sub_group_any __clc_meet_lanes sub_group_barrier sub_group_broadcast
// Provides: __clc_count_lanes __clc_reduce_step __clc_shuffle_by_reading
// The first five are for sub-groups of one work-item, and a target with larger ones overrides them.
#include <sub_group/lanes.h>

uint __clc_read_lane(uint value, uint lane) { return value; }
uint __clc_scan_step(uint value, uint identity, uint step) { return identity; }
CLC_OVERLOAD int sub_group_all(int predicate) { return predicate != 0; }
CLC_OVERLOAD int sub_group_any(int predicate) { return predicate != 0; }

// Waits for the sub-group, whose lanes then see each other's writes.
void __clc_meet_lanes(void) {}

CLC_OVERLOAD void sub_group_barrier(cl_mem_fence_flags flags) { __clc_meet_lanes(); }

CLC_OVERLOAD void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  bool wider = scope != memory_scope_work_item && scope != memory_scope_sub_group;
  if (wider) atomic_work_item_fence(flags, memory_order_release, scope);
  __clc_meet_lanes();
  if (wider) atomic_work_item_fence(flags, memory_order_acquire, scope);
}

uint __clc_count_lanes(void) { return get_sub_group_size(); }

uint __clc_reduce_step(uint value, uint distance, uint count) {
  return sub_group_shuffle(value, PARTNER(distance) < count ? PARTNER(distance) : get_sub_group_local_id());
}

uint __clc_shuffle_by_reading(uint value, uint lane) {
  uint result = value;
  _Pragma("nounroll") for (uint each = 0; each < get_max_sub_group_size(); each++) {
    uint read = __clc_read_lane(value, each);
    result = lane == each ? read : result;
  }
  return result;
}

#define BROADCAST(T) \
  CLC_OVERLOAD T sub_group_broadcast(T value, uint lane) { return MOVED(T, __clc_read_lane, value, lane); }

CLC_EACH_TYPE(BROADCAST)
