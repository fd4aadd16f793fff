// Provides: sub_group_rotate sub_group_clustered_rotate
#include <clc/define.h>

#define DEFINE(T)                                                                                       \
  CLC_OVERLOAD T sub_group_clustered_rotate(T value, int delta, uint size) {                            \
    uint lane = get_sub_group_local_id();                                                               \
    return sub_group_shuffle(value, (lane & -size) | (lane + delta & size - 1));                        \
  }                                                                                                     \
  CLC_OVERLOAD T sub_group_rotate(T value, int delta) {                                                 \
    return sub_group_shuffle(value, (get_sub_group_local_id() + delta) % get_max_sub_group_size());     \
  }

CLC_EACH_TYPE(DEFINE)
