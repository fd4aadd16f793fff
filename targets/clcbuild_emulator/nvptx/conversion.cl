// The last steps of `cvt`. A conversion to an integer saturates.
#include "float8.h"
#include "formats.h"

half ptx_narrow_to_f16(double a, Rounding mode) { return to_half(a, mode); }
float ptx_narrow_to_bf16(double a, Rounding mode) { return to_bfloat(a, mode); }
float ptx_from_float8(uint bits, uint fraction_bits) { return from_float8(bits, fraction_bits); }
uint ptx_to_float8(float a, uint fraction_bits) { return to_float8(a, fraction_bits, true); }
double ptx_limit_f64(double a, double most) { return fabs(a) > most ? copysign(most, a) : a; }

// The sum has the integer in its low bits, whatever its sign.
uint ptx_to_b32(double a, double least, double most, uint for_nan) {
  return isnan(a) ? for_nan : as_ulong(trunc(clamp(a, least, most)) + 0x1.8p52);
}

// With 64 bits, NaN gives only the top bit.
ulong ptx_to_u64(double a) { return isnan(a) ? 1UL << 63 : a >= 0x1p64 ? ~0UL : a > 0 ? (ulong)a : 0; }
ulong ptx_to_i64(double a) { return a >= 0x1p63 ? ~0UL >> 1 : a > -0x1p63 ? (long)a : 1UL << 63; }
