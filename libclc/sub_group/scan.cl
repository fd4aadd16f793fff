// Provides: sub_group_scan_(?P<RESULT>inclusive|exclusive)_(?P<OP>add|min|max)
#include <sub_group/lanes.h>

#define STEP(word, T, value, step) __clc_scan_step(AS_WORDS(T, value).word, AS_WORDS(T, IDENTITY(T)).word, step)

#define DEFINE(T)                                                                         \
  CLC_OVERLOAD T CLC_NAME(T inclusive) {                                                  \
    T exclusive = IDENTITY(T);                                                            \
    _Pragma("unroll") for (uint step = 0; 1 << step < get_max_sub_group_size(); step++) { \
      T before = BY_WORDS(T, STEP, T, inclusive, step);                                   \
      inclusive = COMBINE(T, before, inclusive);                                          \
      exclusive = COMBINE(T, before, exclusive);                                          \
    }                                                                                     \
    return RESULT;                                                                        \
  }

EACH_COLLECTIVE_TYPE(DEFINE)
