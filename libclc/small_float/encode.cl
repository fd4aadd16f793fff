// Provides: __clc_encode_e4m3 __clc_encode_e5m2
#include "float8.h"

static uchar encode(float x, int fraction_bits, int bias, float largest) {
  const int dropped = 23 - fraction_bits;
  const uint least_normal = (127 + 1 - bias) << 23;
  uint whole = as_uint(x) & 0x7fffffff, size = __builtin_elementwise_min(whole, as_uint(largest));
  uint normal = (size - ((127 - bias) << 23) + (1 << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
  // The last place of `base` is that of the subnormal numbers, so the addition rounds to it.
  const uint base = least_normal + (dropped << 23);
  uint subnormal = as_uint(as_float(size) + as_float(base)) - base;
  return (as_uint(x) >> 24 & 0x80) | (whole > as_uint(INFINITY) ? 0x7f : size < least_normal ? subnormal : normal);
}

#define DEFINE(format, ...) \
  uchar2 __clc_encode_##format(float2 x) { return (uchar2)(encode(x.s0, __VA_ARGS__), encode(x.s1, __VA_ARGS__)); }
DEFINE(e4m3, 3, 7, LARGEST_e4m3)
DEFINE(e5m2, 2, 15, LARGEST_e5m2)
