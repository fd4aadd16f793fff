// Sets of lanes, as a bit for each.
#pragma once
#include <sub_group/lanes.h>

#if __CLC_SUB_GROUP_SIZE == 32
typedef uint Lanes;
#else
typedef ulong Lanes;
#endif

// The active lanes whose predicate is true. The generic version is slow for any size but 1.
Lanes __clc_ballot(bool predicate);

#define ACTIVE_LANES __clc_ballot(true)
// The first `count` lanes, where that is from 1 to the size of a sub-group.
#define FIRST_LANES(count) (~(Lanes)0 >> CLC_BITS(Lanes) - (count))
#define ALL_LANES FIRST_LANES(get_max_sub_group_size())
#define THIS_LANE ((Lanes)1 << get_sub_group_local_id())
#define LANES_BELOW (THIS_LANE - 1)
#define LANES_UP_TO_THIS (2 * THIS_LANE - 1)
// The cluster of `size` lanes that holds a lane.
#define CLUSTER(lane, size) (FIRST_LANES(size) << ((lane) & -(size)))
#define LOWEST(lanes) (uint) __builtin_ctzg(lanes)
