// Reductions and scans with one barrier. Each sub-group works on its own values and shares its total. Each work-item
// then combines the totals that it needs, which are so few that a second round of shuffles would be no quicker.

#define IN_SUB_GROUP CLC_PASTE(CLC_PASTE(sub_group_, KIND), CLC_PASTE(_, OP))

#ifdef REDUCE
#define SHARER 0
#define RESULT(T) combined(totals, get_num_sub_groups())
#else
#define SHARER get_max_sub_group_size() - 1  // Only the last sub-group can lack that lane, and none needs its total.
#define RESULT(T) get_sub_group_id() ? COMBINE(T, combined(totals, get_sub_group_id()), own) : own
#endif

#ifdef EXCLUSIVE
#define TOTAL(T) COMBINE(T, own, value)
#else
#define TOTAL(T) own
#endif

#define DEFINE(T)                                                                              \
  __attribute__((always_inline)) CLC_STATIC T combined(const __local T *totals, uint count) {  \
    uint at = 0;                                                                               \
    T result = IDENTITY(T);                                                                    \
    if (__builtin_constant_p(count)) {                                                         \
      for (result = totals[at++]; at < count; at++) result = COMBINE(T, result, totals[at]);   \
      return result;                                                                           \
    }                                                                                          \
    _Pragma("nounroll") for (; at + 4 <= count; at += 4) {                                     \
      T##4 four = *(const __local T##4 *)(totals + at);                                        \
      for (int i = 0; i < 4; i++) result = COMBINE(T, result, four[i]);                        \
    }                                                                                          \
    _Pragma("nounroll") for (; at < count; at++) result = COMBINE(T, result, totals[at]);      \
    return result;                                                                             \
  }                                                                                            \
  CLC_OVERLOAD T CLC_NAME(T value) {                                                           \
    __local T *totals = next_half();                                                           \
    T own = IN_SUB_GROUP(value);                                                               \
    if (get_sub_group_local_id() == SHARER) totals[get_sub_group_id()] = TOTAL(T);             \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    return RESULT(T);                                                                          \
  }
