// Provides: sub_group_(?:non_uniform_)?(?:reduce|scan_..clusive)_(?:add|mul|and|or|xor|(?P<LIMIT>min|max))
// Provides: sub_group_(?P<CLUSTERED>clustered)_reduce_(?:add|mul|and|or|xor|min|max)
// Bytes and shorts are combined as `int`s. This file's name sorts after those that define the other types, so that it
// is compiled only for programs that need it.
#include <sub_group/lanes.h>

#ifdef CLUSTERED
#define PARAMETERS(T) T value, uint size
#define ARGUMENTS (int)value, size
#else
#define PARAMETERS(T) T value
#define ARGUMENTS (int)value
#endif

#ifdef LIMIT  // An exclusive scan starts with the least or the greatest `int`.
#define NARROWED(T, wide) convert_##T##_sat(wide)
#else
#define NARROWED(T, wide) (T)(wide)
#endif

#define DEFINE(T) \
  CLC_OVERLOAD T CLC_NAME(PARAMETERS(T)) { return NARROWED(T, CLC_NAME(ARGUMENTS)); }

CLC_OVERLOAD int CLC_NAME(PARAMETERS(int));
EACH_SMALL_INTEGER(DEFINE)
