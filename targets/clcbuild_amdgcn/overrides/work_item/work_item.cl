// Provides: get_local_id get_group_id
// Sizes and offsets come from the launch record: HIP always gives offset 0 and three dimensions.
#include <clc/context.h>
#include <clc/define.h>

#define ITEM(axis) __builtin_amdgcn_workitem_id_##axis()
#define GROUP(axis) __builtin_amdgcn_workgroup_id_##axis()

CLC_OVERLOAD size_t get_local_id(uint dim) { return CLC_BY_AXIS(dim, ITEM(x), ITEM(y), ITEM(z), 0); }

// The driver splits ranges that are past the grid's limits in y and z.
CLC_OVERLOAD size_t get_group_id(uint dim) {
  uint y = __clc_context()->first_group_y, z = __clc_context()->first_group_z;
  return CLC_BY_AXIS(dim, GROUP(x), GROUP(y) + y, GROUP(z) + z, 0);
}
