// Provides: convert_bfloat16(x?(?P<WIDTH>2|3|4|8|16))?(?P<ROUNDING>_rt[ezpn])?
#include "widths.h"
#include <clc/conversion.h>

#ifdef cl_khr_fp16

#define RESULT SMALL(bfloat16)

#if CLC_ROUNDS_ONE_WAY

// A bfloat16 is the upper half of a float, and neighbours in size have neighbouring bits.
static __clc_bfloat16 narrow(float x) {
  uint bits = as_uint(x), push = CLC_ROUNDS_OUTWARD((int)bits < 0) ? 0xffff : 0;
  return __builtin_astype((ushort)((x != x ? bits | 0x400000 : bits + push) >> 16), __clc_bfloat16);
}

// Rounding twice in one direction is the same as once.
#define DEFINE(T)                                                               \
  CLC_OVERLOAD RESULT CLC_NAME(VECTOR(T) x) {                                   \
    RESULT result;                                                              \
    _Pragma("unroll") for (int i = 0; i < COUNT; i++)                           \
      LANE(result, i) = narrow(CLC_PASTE(convert_float, ROUNDING)(LANE(x, i))); \
    return result;                                                              \
  }

#elif COUNT == 1
#define DEFINE(T) \
  CLC_OVERLOAD RESULT CLC_NAME(T x) { return (RESULT)x; }
#else
// Clang has no cast between vectors of the two 16-bit formats.
#define DEFINE(T)                                                                                     \
  CLC_OVERLOAD RESULT CLC_NAME(VECTOR(T) x) {                                                         \
    return __builtin_convertvector(                                                                   \
        __builtin_choose_expr(sizeof(T) == 2, __builtin_convertvector(x, VECTOR(float)), x), RESULT); \
  }
#endif

CLC_EACH_TYPE(DEFINE)

#define THROUGH_FLOAT(T) \
  CLC_OVERLOAD RESULT CLC_NAME(T x) { return CLC_NAME(VECTOR(convert_float)(x)); }
EACH_SMALL(THROUGH_FLOAT)

#endif
