// Provides: convert_(?P<TO>float8_(?P<FORMAT>e4m3|e5m2))(x?(?P<WIDTH>2|3|4|8|16))?(?P<SATURATE>_sat)?(_rte)?
#include "float8.h"
#include "widths.h"

#define RESULT SMALL(TO)

// The least size that rounds past the largest number; the tie goes to 448 and away from 57344.
#define TOO_LARGE_e4m3 0x1.d00002p8f
#define TOO_LARGE_e5m2 0x1.ep15f

// The bits after those of the largest number are NaN in E4M3 and infinity in E5M2.
static uchar overflowed(uchar saturated, float x) {
#ifdef SATURATE
  return saturated;
#else
  return saturated + (__builtin_elementwise_abs(x) >= CLC_PASTE(TOO_LARGE_, FORMAT));
#endif
}

CLC_OVERLOAD RESULT CLC_NAME(VECTOR(float) x) {
  RESULT result;
  EACH_PAIR(i, j) {
    uchar2 pair = CLC_PASTE(__clc_encode_, FORMAT)((float2)(LANE(x, i), LANE(x, j)));
    LANE(result.bits, j) = overflowed(pair.s1, LANE(x, j));
    LANE(result.bits, i) = overflowed(pair.s0, LANE(x, i));
  }
  return result;
}

// A float holds these exactly, apart from integers that are too large anyway.
#define THROUGH_FLOAT(T) \
  CLC_OVERLOAD RESULT CLC_NAME(T x) { return CLC_NAME(VECTOR(convert_float)(x)); }
#define STANDARD(T) THROUGH_FLOAT(VECTOR(T))
CLC_EACH_INTEGER(STANDARD)
CLC_IF_FP16(STANDARD(half))
EACH_SMALL(THROUGH_FLOAT)

#ifdef cl_khr_fp64
// Of the two floats around it, the odd one is no tie, and lies on the same side of each.
CLC_OVERLOAD RESULT CLC_NAME(VECTOR(double) x) {
  VECTOR(float) odd;
#pragma unroll
  for (int i = 0; i < COUNT; i++) {
    float inner = convert_float_rtz(LANE(x, i));
    LANE(odd, i) = as_float(as_uint(inner) | (inner != LANE(x, i)));
  }
  return CLC_NAME(odd);
}
#endif
