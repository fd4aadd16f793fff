// OCP's 8-bit floats, by their values. A format is told by its fraction's bits: 3 for E4M3, and 2 for E5M2.
#pragma once
#include "numbers.h"

static inline int least_exponent(uint fraction_bits) { return fraction_bits == 3 ? -6 : -14; }
static inline uint largest_code(uint fraction_bits) { return fraction_bits == 3 ? 0x7e : 0x7b; }

static inline float from_float8(uint bits, uint fraction_bits) {
  uint code = bits & 0x7f, field = code >> fraction_bits, one = 1 << fraction_bits;
  uint digits = code % one + (field ? one : 0);
  double size = digits * power_of_two(least_exponent(fraction_bits) + (field ? field - 1 : 0) - fraction_bits);
  if (code > largest_code(fraction_bits))
    size = code == 0x7c ? INFINITY : NAN;
  return bits & 0x80 ? -size : size;
}

// To nearest. What is too large becomes the largest number, or else infinity or NaN.
static inline uint to_float8(float x, uint fraction_bits, uint saturates) {
  double size = min(fabs((double)x), 0x1p20);
  int least = least_exponent(fraction_bits), exponent = size < power_of_two(least) ? least : exponent_of(size) - 1;
  uint code = ((exponent - least) << fraction_bits) + (uint)rint(size * power_of_two(fraction_bits - exponent));
  return isnan(x) ? 0x7f : signbit(x) << 7 | min(code, largest_code(fraction_bits) + !saturates);
}
