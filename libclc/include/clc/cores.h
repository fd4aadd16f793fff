// The small steps that exponentials, logarithms and their kin are built from. A target overrides these
// with its approximate instructions; each comment says how accurate an override must be.
#pragma once
#include <clc/ieee.h>
#include <clc/math.h>

#define CLC_DECLARE_CORES(T)                                                                                     \
  /* a / b within 2 ULP, and 1 / b within 1. b is NaN or normal, and if 1 / b is subnormal it may count as 0. */ \
  CLC_OVERLOAD T __clc_quotient(T a, T b);                                                                       \
  /* x 2^n, rounded once, for x near 1 and |n| at most 250 (float) or 2000 (double). */                          \
  CLC_OVERLOAD T __clc_scale(T x, int n);                                                                        \
  /* 2^(x (hi + lo) - shift) within 3 ULP, over the whole range. shift is a whole number up to 64. */            \
  /* lo is finite and under a fiftieth of hi; if x may be infinite, lo has hi's sign. */                         \
  CLC_OVERLOAD T __clc_exp2_product(T x, T hi, T lo, T shift);                                                   \
  /* log2(x / centred_mantissa(x)): a whole number, or infinite or NaN as log2(x) is. Subnormals count as 0. */  \
  CLC_OVERLOAD T __clc_centred_exponent(T x);

CLC_EACH_WIDE_FLOAT(CLC_DECLARE_CORES)

// 2^x within 2.5 ULP. A subnormal result may be zero.
CLC_OVERLOAD float __clc_exp2_flushed(float x);
// log2(x) within 2^-22 of the larger of 1 and its size. A subnormal x may count as zero.
CLC_OVERLOAD float __clc_log2_flushed(float x);
// x^(-1/3) for normal x > 0, with a relative error under 2^-15, and under 2^-20 for x in [1, 8).
CLC_OVERLOAD float __clc_inverse_cbrt(float x);

#define CLC_LOG2_10_F 0x1.a934fp1f
#define CLC_LOG10_2_F 0x1.344136p-2f

// The first of two values for float, the second for double.
#define CLC_FOR(T, single, wide) CLC_FOR_##T(single, wide)
#define CLC_FOR_float(single, wide) (single)
#define CLC_FOR_double(single, wide) (wide)

// Whether the build's options let a subnormal T count as zero.
#if defined(CLC_RELAXED_MATH) || defined(CLC_FLUSH_DENORMALS)
#define CLC_MAY_FLUSH(T) CLC_FOR(T, 1, 0)
#else
#define CLC_MAY_FLUSH(T) 0
#endif

// A processor's vector registers shuffle to get at half of a double, and their minimum can keep a NaN.
#ifdef CLC_VECTOR_REGISTERS
#define CLC_IN_VECTORS true
#else
#define CLC_IN_VECTORS false
#endif

// The 32 bits that hold the sign and the exponent. GPUs have no cheap 64-bit integers.
#define CLC_TOP_FRACTION_BITS(T) CLC_FOR(T, 23, 20)
CLC_INLINE uint top_word(float x) { return as_uint(x); }
CLC_INLINE float with_top_word(float x, uint top) { return as_float(top); }
#ifdef cl_khr_fp64
CLC_INLINE uint top_word(double x) { return as_ulong(x) >> 32; }
CLC_INLINE double with_top_word(double x, uint top) { return as_double((ulong)top << 32 | (uint)as_ulong(x)); }
#endif

// Adding this rounds a small number to a whole one, which `whole_part` then reads from the sum's low bits.
#define CLC_ROUNDER(T) CLC_FOR(T, 0x1.8p23f, 0x1.8p52)
// The top word of 1 / sqrt(2).
#define CLC_CENTRE(T) CLC_FOR(T, 0x3f3504f3u, 0x3fe6a09eu)

#define CLC_DEFINE_BIT_STEPS(T)                                                                                       \
  CLC_INLINE int whole_part(T sum) { return (uint)(CLC_TO_BITS(T, sum) - CLC_TO_BITS(T, CLC_ROUNDER(T))); }           \
  /* 2^n in the type of `like`. It must be a normal number. */                                                        \
  CLC_INLINE T power_of_two(T like, uint n) {                                                                         \
    return with_top_word((T)0, (n + CLC_EXPONENT_BIAS(T)) << CLC_TOP_FRACTION_BITS(T));                               \
  }                                                                                                                   \
  /* These may keep the low word, so that a double passes the bound by 2^-20 of it. The first makes NaN the bound. */ \
  CLC_INLINE T magnitude_at_most(T x, T bound) {                                                                      \
    if (CLC_FOR(T, true, false)) return __builtin_elementwise_minnum(CLC_ABS(x), bound);                              \
    return with_top_word(x, __builtin_elementwise_min(top_word(CLC_ABS(x)), top_word(bound)));                        \
  }                                                                                                                   \
  CLC_INLINE T limited(T x, T bound) {                                                                                \
    T at_most = x > bound ? bound : x;                                                                                \
    if (CLC_IN_VECTORS) return at_most < -bound ? -bound : at_most;                                                   \
    uint own = top_word(x), bounded = top_word(CLC_COPYSIGN(bound, x));                                               \
    return with_top_word(x, CLC_ABS(x) > bound ? bounded : own);                                                      \
  }                                                                                                                   \
  CLC_INLINE T nan_if(bool condition, T x) {                                                                          \
    if (CLC_IN_VECTORS) return condition ? (T)NAN : x;                                                                \
    return with_top_word(x, condition ? top_word((T)NAN) : top_word(x));                                              \
  }                                                                                                                   \
  /* A normal x > 0 is 2^e m, with m from 1 / sqrt(2) to sqrt(2). These give e as a top word, e, and m. */            \
  CLC_INLINE uint centring_step(T x) { return (top_word(x) - CLC_CENTRE(T)) & ~0u << CLC_TOP_FRACTION_BITS(T); }      \
  CLC_INLINE T normal_exponent(T x) { return (int)centring_step(x) >> CLC_TOP_FRACTION_BITS(T); }                     \
  CLC_INLINE T centred_mantissa(T x) { return with_top_word(x, top_word(x) - centring_step(x)); }                     \
  /* |x| less the nearest even number: 0 for even or infinite x, 1 or -1 for odd x. */                                \
  CLC_INLINE T past_even(T x) {                                                                                       \
    T all_even = CLC_FOR(T, 0x1p24f, 0x1p53);                                                                         \
    T a = CLC_FOR(T, magnitude_at_most(x, all_even), CLC_ABS(x) < all_even ? CLC_ABS(x) : 0);                         \
    return a - (a + all_even - all_even);                                                                             \
  }

CLC_EACH_WIDE_FLOAT(CLC_DEFINE_BIT_STEPS)
