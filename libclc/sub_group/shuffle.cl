// Provides: sub_group_(?:(?P<ANY>shuffle)|shuffle_(?:(?P<XOR>xor)|(?P<UP>up)|(?P<DOWN>down))|non_uniform_broadcast)
// Every type goes through the overload for `uint`, so that is the one for a target to override.
#include <sub_group/lanes.h>

#ifdef ANY
CLC_OVERLOAD uint sub_group_shuffle(uint value, uint lane) { return __clc_shuffle_by_reading(value, lane); }
#else

#if defined(XOR)
#define SOURCE get_sub_group_local_id() ^ operand
#elif defined(UP)
#define SOURCE get_sub_group_local_id() - operand
#elif defined(DOWN)
#define SOURCE get_sub_group_local_id() + operand
#else
#define SOURCE operand
#endif

CLC_OVERLOAD uint CLC_NAME(uint value, uint operand) { return sub_group_shuffle(value, SOURCE); }
#endif

#define DEFINE(T) \
  CLC_OVERLOAD T CLC_NAME(T value, uint operand) { return MOVED(T, CLC_NAME, value, operand); }

EACH_TYPE_BUT_UINT(DEFINE)
