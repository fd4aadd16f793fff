// Provides: __clc_decode_e4m3 __clc_decode_e5m2 __clc_encode_e4m3 __clc_encode_e5m2
// Differs between related archs.
// Assembly, since LLVM wants a later PTX version for its intrinsics than these archs start with.

#if __CLC_SM >= 89

#define DEFINE(format)                                                                           \
  float2 __clc_decode_##format(uchar2 bits) {                                                    \
    uint halves;                                                                                 \
    __asm("cvt.rn.f16x2." #format "x2 %0, %1;" : "=r"(halves) : "h"(as_ushort(bits)));           \
    return __builtin_convertvector(as_half2(halves), float2);                                    \
  }                                                                                              \
  uchar2 __clc_encode_##format(float2 x) {                                                       \
    ushort bits;                                                                                 \
    __asm("cvt.rn.satfinite." #format "x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(x.s1), "f"(x.s0)); \
    return as_uchar2(bits);                                                                      \
  }

DEFINE(e4m3)
DEFINE(e5m2)

#endif
