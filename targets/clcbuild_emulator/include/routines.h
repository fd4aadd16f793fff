// Makes routines for a whole wave from functions of one lane's values. routines.py writes the uses of these macros.
#pragma once
#include "operations.h"

#define FROM_bool(bits) ((uint)(bits) != 0)
#define FROM_uchar(bits) (uchar)(bits)
#define FROM_ushort(bits) (ushort)(bits)
#define FROM_uint(bits) (uint)(bits)
#define FROM_ulong(bits) (bits)
#define FROM_half as_half
#define FROM_float as_float
#define FROM_double as_double

#define READ(T, values, lane) FROM_##T(sizeof(T) == 8 ? wide(values, lane) : values[lane])
#define FIRST(T, values) (sizeof(T) == 8 ? wide(values, 0) : *values)

#define BITS_bool(x) (x)
#define BITS_uchar(x) (uchar)(x)
#define BITS_ushort(x) (ushort)(x)
#define BITS_uint(x) (uint)(x)
#define BITS_ulong(x) (ulong)(x)
#define BITS_half as_ushort
#define BITS_float as_uint
#define BITS_double as_ulong

#define LIST(...) __VA_ARGS__

// `from_bits` are the arguments, made from the array `bits`.
#define OPERATION(name, T, from_bits, count, wide_operands)                                            \
  static __attribute__((noinline)) ulong on_bits_##name(const ulong *bits) { return BITS_##T(name from_bits); } \
  static __constant const Operation operation_##name = {on_bits_##name, sizeof(T), count, wide_operands};

// Every lane is computed, so that the loop is vectorised, and the active ones are written.
#define ROUTINES(name, T, find_rows, rows, operands, first_bits, ...)                                  \
  __attribute__((flatten)) void lanes_##name(Wave *wave, uint to, __VA_ARGS__) {                       \
    uint *out = row(wave, to), LIST find_rows;                                                         \
    if (__builtin_expect(wave->doubts, 0))                                                             \
      follow_lanes(wave, &operation_##name, out, (const uint *[]){LIST rows});                         \
    EACH_LANE(lane) {                                                                                  \
      ulong bits = BITS_##T(name operands);                                                            \
      uint written = wave->mask[lane];                                                                 \
      out[lane] = (out[lane] & ~written) | ((uint)bits & written);                                     \
      if (sizeof(T) == 8)                                                                              \
        out[lane + MOST_LANES] = (out[lane + MOST_LANES] & ~written) | ((uint)(bits >> 32) & written); \
    }                                                                                                  \
  }                                                                                                    \
  void first_##name(Wave *wave, uint to, __VA_ARGS__) {                                                \
    uint *out = row(wave, to), LIST find_rows;                                                         \
    if (__builtin_expect(wave->doubts, 0))                                                             \
      follow_first(wave, &operation_##name, out, (const uint *[]){LIST rows});                         \
    ulong bits = on_bits_##name((ulong[]){LIST first_bits});                                           \
    for (uint word = 0; 4 * word < sizeof(T); word++)                                                  \
      EACH_LANE(lane) out[word * MOST_LANES + lane] = bits >> 32 * word;                               \
  }

// The function's first operand is the value in memory.
#define ATOMIC(name, compares, find_rows, rows, ...)                                                         \
  void lanes_##name(Wave *wave, uint to, Space space, uint addresses, int offset, uint site, __VA_ARGS__) {  \
    uint LIST find_rows;                                                                                     \
    update(wave, &operation_##name, compares, row(wave, to), (const uint *[]){LIST rows}, space,             \
           row(wave, addresses), offset, site);                                                              \
  }
