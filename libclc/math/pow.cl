// Provides: pow
// 2^(y log2|x|), with the logarithm and the product in two words. A constant square is one multiplication.
// Measured without fma: float 3 ULP, double 3.8 ULP (50,000 samples each).
#include <clc/power.h>

#define DEFINE(T)                                                                                        \
  CLC_OVERLOAD T pow(T x, T y) {                                                                         \
    if (__builtin_constant_p(y) && y == 2) return x * x;                                                 \
    T parity = CLC_ABS(past_even(y));                                                                    \
    T power = signed_power(positive_power(CLC_ABS(x), finite_exponent(y), false, (T)0), x, parity == 1); \
    /* x is negative and finite, and y is not whole. */                                                  \
    bool unreal = (x < x - x) & (CLC_MAD(-parity, parity, parity) > 0);                                  \
    return (x == 1) | (y == 0) ? 1 : nan_if(unreal, power);                                              \
  }

CLC_EACH_WIDE_FLOAT(DEFINE)
CLC_COMPLETE_BINARY(pow)
