// The conversions of bfloat16 and of OCP's 8-bit floats.
#include "float8.h"

#define FLOAT8(name, fraction_bits)                                                                                 \
  ulong v_cvt_pk_f32_##name(ushort bits) {                                                                          \
    return as_uint(from_float8(bits, fraction_bits)) | (ulong)as_uint(from_float8(bits >> 8, fraction_bits)) << 32; \
  }                                                                                                                 \
  ushort v_cvt_pk_##name##_f32(float low, float high) {                                                             \
    return to_float8(low, fraction_bits, false) | to_float8(high, fraction_bits, false) << 8;                       \
  }
FLOAT8(fp8, 3)
FLOAT8(bf8, 2)

static uint to_bfloat(float x) {
  uint upper = as_uint(x) >> 16, rest = as_uint(x) & 0xffff;
  return isnan(x) ? upper | 0x40 : upper + (rest > 0x8000 || (rest == 0x8000 && upper % 2));
}

uint v_cvt_pk_bf16_f32(float low, float high) { return to_bfloat(low) | to_bfloat(high) << 16; }
float v_cvt_f32_bf16(ushort bits) { return as_float((uint)bits << 16); }
