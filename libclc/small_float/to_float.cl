// Provides: convert_float(?P<WIDTH>2|3|4|8|16)?
#include "float8.h"
#include "widths.h"

#define FROM_FLOAT8(format)                                                                        \
  CLC_OVERLOAD VECTOR(float) CLC_NAME(SMALL(float8_##format) x) {                                  \
    VECTOR(float) result;                                                                          \
    EACH_PAIR(i, j) {                                                                              \
      float2 pair = __clc_decode_##format((uchar2)(LANE(x.bits, i), i < j ? LANE(x.bits, j) : 0)); \
      LANE(result, j) = pair.s1;                                                                   \
      LANE(result, i) = pair.s0;                                                                   \
    }                                                                                              \
    return result;                                                                                 \
  }
FROM_FLOAT8(e4m3)
FROM_FLOAT8(e5m2)

#if defined cl_khr_fp16 && COUNT == 1
CLC_OVERLOAD float CLC_NAME(__clc_bfloat16 x) { return x; }
#elif defined cl_khr_fp16
CLC_OVERLOAD VECTOR(float) CLC_NAME(SMALL(bfloat16) x) { return __builtin_convertvector(x, VECTOR(float)); }
#endif
