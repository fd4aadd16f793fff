// Provides: get_local_id get_group_id get_local_size
#include <clc/context.h>
#include <clc/define.h>

#define REGISTER(name, axis) (uint) __nvvm_read_ptx_sreg_##name##_##axis()

CLC_OVERLOAD size_t get_local_id(uint dim) {
  return CLC_BY_AXIS(dim, REGISTER(tid, x), REGISTER(tid, y), REGISTER(tid, z), 0);
}

CLC_OVERLOAD size_t get_local_size(uint dim) {
  return CLC_BY_AXIS(dim, REGISTER(ntid, x), REGISTER(ntid, y), REGISTER(ntid, z), 1);
}

// A grid stops at 65,535 groups in y and z, so the driver splits larger ranges.
CLC_OVERLOAD size_t get_group_id(uint dim) {
  uint y = __clc_context()->first_group_y, z = __clc_context()->first_group_z;
  return CLC_BY_AXIS(dim, REGISTER(ctaid, x), REGISTER(ctaid, y) + y, REGISTER(ctaid, z) + z, 0);
}
