// Provides: __clc_quotient __clc_exp2_product __clc_centred_exponent
// Provides: __clc_exp2_flushed __clc_log2_flushed __clc_inverse_cbrt exp exp2 half_log2
// ex2.approx is within 2.5 ULP and rcp.approx within 1. lg2.approx has an absolute error of 2^-22 near 1,
// so the full logarithms keep their polynomial.
#define EXP2 __nvvm_ex2_approx_ftz_f
#define LOG2 __nvvm_lg2_approx_ftz_f
#define RECIPROCAL __nvvm_rcp_approx_ftz_f
#define ROUGH_RECIPROCAL __nvvm_rcp_approx_ftz_d
#include <clc/hardware_cores.h>

CLC_OVERLOAD float exp2(float x) { return CLC_MAY_FLUSH(float) ? EXP2(x) : __nvvm_ex2_approx_f(x); }

// 2^n 2^f. Saturation, which is free on an fma, keeps n - 1 to the 254 normal exponents, and f takes up any rest.
// If n stopped at 127, f would near 1 for the largest results, and its rounding would take them past 3 ULP.
CLC_OVERLOAD float __clc_exp2_product(float x, float hi, float lo, float shift) {
  float position = __nvvm_saturate_f(CLC_FMA(x, hi * (1.0f / 253), (125 - shift) * (1.0f / 253)));
  float biased = CLC_FMA(position, 253.0f, CLC_ROUNDER(float) + 1);
  float f = CLC_FMA(x, lo, CLC_FMA(x, hi, CLC_ROUNDER(float) + 126 - shift - biased));
  return EXP2(f) * 2 * as_float(as_uint(biased) << 23);
}

// The same with n itself kept to the normal exponents, which spares the doubling. f may then near 1, so it must be
// rounded only once: x * 1.4375 - n is exact from |x| = 8 on. If ex2.approx errs the most that it may, the largest
// error is 2.99 ULP, just below the overflow. The last product may fuse with a sum that allows it.
#ifndef CLC_RELAXED_MATH
CLC_OVERLOAD float exp(float x) {
  float position = __nvvm_saturate_f(CLC_FMA(x, M_LOG2E_F / 253, 126.0f / 253));
  float biased = CLC_FMA(position, 253.0f, CLC_ROUNDER(float) + 1);
  float f = CLC_FMA(x, 0x1.547652p-8f, CLC_FMA(x, 1.4375f, CLC_ROUNDER(float) + 127 - biased));
  {
#pragma clang fp contract(fast)
    return EXP2(f) * as_float(as_uint(biased) << 23);
  }
}
#endif

// Each side of the switch has a relative error under 2^-11.3.
CLC_OVERLOAD float half_log2(float x) { return CLC_ABS(x - 1) < 0x1.ap-11f ? (x - 1) * M_LOG2E_F : LOG2(x); }
