// Provides: get_work_dim get_global_size get_global_id get_local_size get_local_id get_num_groups get_group_id
// Provides: get_global_offset get_enqueued_local_size get_global_linear_id get_local_linear_id
// A target overrides the first six where it has registers for them, and the rest follow.
#include <clc/context.h>
#include <clc/define.h>

CLC_OVERLOAD uint get_work_dim(void) { return __clc_context()->work_dim; }
CLC_OVERLOAD size_t get_local_id(uint dim) { return CLC_CONTEXT_AXIS(local_id, dim, 0); }
CLC_OVERLOAD size_t get_group_id(uint dim) { return CLC_CONTEXT_AXIS(group_id, dim, 0); }
CLC_OVERLOAD size_t get_local_size(uint dim) { return CLC_CONTEXT_AXIS(local_size, dim, 1); }
CLC_OVERLOAD size_t get_num_groups(uint dim) { return CLC_CONTEXT_AXIS(group_count, dim, 1); }
CLC_OVERLOAD size_t get_global_offset(uint dim) { return CLC_CONTEXT_AXIS(global_offset, dim, 0); }

// Work-groups are uniform for any kernel that can tell.
CLC_OVERLOAD size_t get_enqueued_local_size(uint dim) { return get_local_size(dim); }

CLC_OVERLOAD size_t get_global_size(uint dim) {
  return get_num_groups(dim) * (__clc_is_ragged() ? 1 : get_local_size(dim));
}

static size_t from_offset(uint dim) { return get_group_id(dim) * get_local_size(dim) + get_local_id(dim); }

CLC_OVERLOAD size_t get_global_id(uint dim) { return from_offset(dim) + get_global_offset(dim); }

CLC_OVERLOAD size_t get_global_linear_id(void) {
  return (from_offset(2) * get_global_size(1) + from_offset(1)) * get_global_size(0) + from_offset(0);
}

CLC_OVERLOAD size_t get_local_linear_id(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}
