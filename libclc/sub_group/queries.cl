// Provides: get_sub_group_size get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups
// Provides: get_sub_group_id get_sub_group_local_id
#include <clc/define.h>

CLC_OVERLOAD uint get_max_sub_group_size(void) { return __CLC_SUB_GROUP_SIZE; }

#define FULL get_max_sub_group_size()

static uint group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

CLC_OVERLOAD uint get_num_sub_groups(void) { return (group_size() + FULL - 1) / FULL; }
CLC_OVERLOAD uint get_enqueued_num_sub_groups(void) { return get_num_sub_groups(); }
CLC_OVERLOAD uint get_sub_group_id(void) { return (uint)get_local_linear_id() / FULL; }
CLC_OVERLOAD uint get_sub_group_local_id(void) { return (uint)get_local_linear_id() % FULL; }

CLC_OVERLOAD uint get_sub_group_size(void) {
  if (group_size() % FULL == 0) return FULL;
  return get_sub_group_id() == group_size() / FULL ? group_size() % FULL : FULL;
}
