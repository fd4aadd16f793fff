// Provides: __clc_quotient __clc_scale __clc_exp2_product __clc_centred_exponent
// Provides: __clc_exp2_flushed __clc_log2_flushed __clc_inverse_cbrt
// The steps of <clc/cores.h> in plain arithmetic, with no branch and no table.
#include <clc/logarithm.h>

#ifdef CLC_FINITE_MATH
#define ONLY_FINITE true
#else
#define ONLY_FINITE false
#endif

#ifdef cl_khr_fp64
// normal_exponent, without narrowing or converting an integer.
CLC_INLINE double wide_exponent(double x) {
  ulong biased = (as_ulong(x) + as_ulong(1.0) - ((ulong)CLC_CENTRE(double) << 32)) >> 52;
  return as_double(as_ulong(0x1p52) | biased) - (0x1p52 + CLC_EXPONENT_BIAS(double));
}
#endif

#define DEFINE(T)                                                                                                  \
  CLC_OVERLOAD T __clc_quotient(T a, T b) { return a / b; }                                                        \
  CLC_OVERLOAD T __clc_scale(T x, int n) {                                                                         \
    if (!CLC_IN_VECTORS) return x * power_of_two(x, n >> 1) * power_of_two(x, n - (n >> 1));                       \
    CLC_UNSIGNED(T) unit = CLC_TO_BITS(T, CLC_LEAST_NORMAL(T)), one = CLC_TO_BITS(T, 1);                           \
    CLC_UNSIGNED(T) part = n * (unit / 2) & -unit;                                                                 \
    return x * CLC_FROM_BITS(T, one + part) * CLC_FROM_BITS(T, one + n * unit - part);                             \
  }                                                                                                                \
  CLC_OVERLOAD T __clc_exp2_product(T x, T hi, T lo, T shift) {                                                    \
    T rough = x * (hi + lo) - shift, sum = limited(rough, CLC_EXP2_RANGE(T)) + CLC_ROUNDER(T);                     \
    T f = left_over(x, hi, lo, sum - (CLC_ROUNDER(T) - shift));                                                    \
    return __clc_scale(exp2_reduced(CLC_ABS(rough) > CLC_EXP2_RANGE(T) ? 0 : f), whole_part(sum));                 \
  }                                                                                                                \
  CLC_OVERLOAD T __clc_centred_exponent(T x) {                                                                     \
    if (CLC_IN_VECTORS) {                                                                                          \
      T above = ONLY_FINITE || x < INFINITY ? CLC_FOR(T, normal_exponent(x), wide_exponent(x)) : x;                \
      return x >= CLC_LEAST_NORMAL(T) ? above : nan_if(!ONLY_FINITE && !(x > -CLC_LEAST_NORMAL(T)), (T)-INFINITY); \
    }                                                                                                              \
    uint e = top_word(normal_exponent(x)), infinity = top_word((T)INFINITY);                                       \
    uint above = x < INFINITY ? e : infinity, below = x > -CLC_LEAST_NORMAL(T) ? infinity | 1u << 31 : ~0u;        \
    /* Even with finite math, a power of zero needs its infinite logarithm. */                                     \
    if (ONLY_FINITE) above = e, below = infinity | 1u << 31;                                                       \
    return with_top_word((T)0, x >= CLC_LEAST_NORMAL(T) ? above : below);                                          \
  }

CLC_EACH_WIDE_FLOAT(DEFINE)

CLC_OVERLOAD float __clc_exp2_flushed(float x) { return exp2_by_polynomial(x); }
CLC_OVERLOAD float __clc_log2_flushed(float x) { return log2_by_polynomial(x); }

// A third of the bits gives 3.5%; a third-order step and a Newton step follow. e is 1 - x r^3.
CLC_OVERLOAD float __clc_inverse_cbrt(float x) {
  float r = as_float(0x54a21d00 - (as_uint(x) >> 16) * 21845), e = CLC_MAD(x * r, -(r * r), 1.0f);
  r = CLC_MAD(r * e, CLC_MAD(e, 2.0f / 9, 1.0f / 3), r);
  return CLC_MAD(r * (1.0f / 3), CLC_MAD(x * r, -(r * r), 1.0f), r);
}
