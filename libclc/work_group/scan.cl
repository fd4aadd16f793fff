// Provides: work_group_(?P<KIND>(?P<REDUCE>reduce)|scan_inclusive|(?P<EXCLUSIVE>scan_exclusive))_(?P<OP>add|min|max)
#include <sub_group/lanes.h>
#include <work_group/scratch.h>

#if __CLC_SUB_GROUP_SIZE > 1
#include <work_group/by_sub_groups.h>
#else
#include <work_group/by_one_item.h>
#endif

EACH_COLLECTIVE_TYPE(DEFINE)
