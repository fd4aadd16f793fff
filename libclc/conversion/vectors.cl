// Provides: convert_(?P<TO>u?char|u?short|u?int|u?long|half|float|double)(?P<WIDTH>2|3|4|8|16)(?P<SUFFIX>_[rs]\w+)
// These call the scalar conversion, and so follow its overrides.
#include <clc/define.h>

#define RESULT CLC_PASTE(TO, WIDTH)
#define SCALAR CLC_PASTE(CLC_PASTE(convert_, TO), SUFFIX)
#define DEFINE(T)                                                      \
  CLC_OVERLOAD RESULT CLC_NAME(CLC_PASTE(T, WIDTH) a) {                \
    return (RESULT)(CLC_PASTE(CLC_LANES_, WIDTH)(CLC_LANE_1, SCALAR)); \
  }

CLC_EACH_TYPE(DEFINE)
