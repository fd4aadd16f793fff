// What the entry point hands to a work-item. clcbuild/runtime/abi.py and clcbuild/entry.py lay it out.
#pragma once

struct clc_context {
  ulong global_offset[3];
  ulong printf_buffer;
  uint group_count[3];
  uint local_size[3];
  uint ragged; // Unless it is 0, the last group reaches past the range, and `group_count` has the global size.
  uint first_group_y, first_group_z;
  uint work_dim;
  // Filled only on targets with no registers for them.
  uint local_id[3];
  uint group_id[3];
  // Run-time defines follow, in 8 bytes each, and then the descriptors of the kernel's images.
};

// The host replaces this call with a hidden parameter.
const __private struct clc_context *__clc_context(void);

// The host makes this read `ragged`, or give 0 where no launch can be ragged, since there may be no launch record.
uint __clc_is_ragged(void);

// Local memory for the library's own use: 16 bytes for each sub-group of the largest work-group.
__local void *__clc_group_scratch(void);

// A choice and not an index, so that the context stays in registers when `dim` is not a constant.
#define CLC_BY_AXIS(dim, x, y, z, otherwise) ((dim) == 0 ? (x) : (dim) == 1 ? (y) : (dim) == 2 ? (z) : (otherwise))
#define CLC_CONTEXT_AXIS(field, dim, otherwise) \
  CLC_BY_AXIS(dim, __clc_context()->field[0], __clc_context()->field[1], __clc_context()->field[2], otherwise)
