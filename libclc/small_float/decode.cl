// Provides: __clc_decode_e4m3 __clc_decode_e5m2
#include "float8.h"

// This works on archs without halves too.
static float2 from_halves(ushort2 bits) {
  const ushort stored[2] = {bits.s0, bits.s1};
  return vload_half2(0, (const __private half *)stored);
}

// In a half's fields it is 2^8 times too small, subnormal or not. Only all ones are NaN.
float2 __clc_decode_e4m3(uchar2 bits) {
  ushort2 wide = __builtin_convertvector(bits, ushort2), size = wide & (ushort)0x7f;
  size = size == (ushort)0x7f ? (ushort)0xff : size;
  return from_halves((wide & (ushort)0x80) << (ushort)8 | size << (ushort)7) * 0x1p8f;
}

// It is the upper byte of a half.
float2 __clc_decode_e5m2(uchar2 bits) { return from_halves(__builtin_convertvector(bits, ushort2) << (ushort)8); }
