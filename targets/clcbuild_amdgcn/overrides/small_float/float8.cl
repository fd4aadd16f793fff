// Provides: __clc_decode_e4m3 __clc_decode_e5m2 __clc_encode_e4m3 __clc_encode_e5m2
// Differs between related archs.
// gfx942 has the same instructions for other formats, with another bias and no -0.
#include <small_float/float8.h>

#if defined(__gfx950__) || defined(__GFX12__)

// What the instruction makes of a number that is too large depends on a mode, so it gets none.
static float limited(float x, float largest) { return x != x ? x : __builtin_amdgcn_fmed3f(x, -largest, largest); }

#define DEFINE(format, name)                                                                                       \
  float2 __clc_decode_##format(uchar2 bits) { return __builtin_amdgcn_cvt_pk_f32_##name(as_ushort(bits), false); } \
  uchar2 __clc_encode_##format(float2 x) {                                                                         \
    float low = limited(x.s0, LARGEST_##format), high = limited(x.s1, LARGEST_##format);                           \
    return as_uchar2((ushort)__builtin_amdgcn_cvt_pk_##name##_f32(low, high, 0, false));                           \
  }

DEFINE(e4m3, fp8)
DEFINE(e5m2, bf8)

#endif
