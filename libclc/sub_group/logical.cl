// Provides: sub_group_non_uniform_(?P<AMONG>reduce|scan_inclusive|scan_exclusive)_logical_(?P<OP>and|or|xor)
// Provides: sub_group_(?P<CLUSTERED>clustered)_reduce_logical_(?P<OP>and|or|xor)
#include <sub_group/masks.h>

#define LOGICAL_and(lanes) ((__clc_ballot(!predicate) & (lanes)) == 0)
#define LOGICAL_or(lanes) ((__clc_ballot(predicate) & (lanes)) != 0)
#define LOGICAL_xor(lanes) (__builtin_popcountg(__clc_ballot(predicate) & (lanes)) & 1)
#define LOGICAL CLC_PASTE(LOGICAL_, OP)

#define AMONG_reduce ALL_LANES
#define AMONG_scan_inclusive LANES_UP_TO_THIS
#define AMONG_scan_exclusive LANES_BELOW

#ifdef CLUSTERED
CLC_OVERLOAD int CLC_NAME(int predicate, uint size) { return LOGICAL(CLUSTER(get_sub_group_local_id(), size)); }
#else
CLC_OVERLOAD int CLC_NAME(int predicate) { return LOGICAL(CLC_PASTE(AMONG_, AMONG)); }
#endif
