// bfloat16 and the two float8 types. A program gets the names of one only after clang has missed them, so its own type
// of that name wins and other programs do not wait; see clcbuild/frontend/small_floats.py.
#pragma once

#ifdef __CLC_DEVICE_COMPILES
#error "an OpenCL device's compiler has no bfloat16 or float8 types; build this program for other targets"
#endif

// F(N, X, ...) for each width, where N ends the name of a standard type and X that of a small one.
#define __CLC_SMALL_VECTORS(F, ...) \
  F(2, x2, __VA_ARGS__) F(3, x3, __VA_ARGS__) F(4, x4, __VA_ARGS__) F(8, x8, __VA_ARGS__) F(16, x16, __VA_ARGS__)
#define __CLC_SMALL_WIDTHS(F, ...) F(, , __VA_ARGS__) __CLC_SMALL_VECTORS(F, __VA_ARGS__)

// A struct, so that nothing takes its bits for a number.
#define __CLC_FLOAT8_TYPE(N, X, T) \
  typedef struct T##X {            \
    uchar##N bits;                 \
  } T##X;
__CLC_SMALL_WIDTHS(__CLC_FLOAT8_TYPE, __clc_float8_e4m3)
__CLC_SMALL_WIDTHS(__CLC_FLOAT8_TYPE, __clc_float8_e5m2)

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define __CLC_IF_16_BITS(...) __VA_ARGS__
#define __CLC_BFLOAT16_TYPE(N, X, T) typedef T T##X __attribute__((ext_vector_type(N), aligned(sizeof(ushort##N))));
typedef __bf16 __clc_bfloat16;
__CLC_SMALL_VECTORS(__CLC_BFLOAT16_TYPE, __clc_bfloat16)
#else
#define __CLC_IF_16_BITS(...)
#endif

#ifdef cl_khr_fp64
#define __CLC_IF_DOUBLE(...) __VA_ARGS__
#else
#define __CLC_IF_DOUBLE(...)
#endif

// F(type, ...) for the types of one width.
#define __CLC_EACH_SMALL(F, X, ...)                                         \
  F(__clc_float8_e4m3##X, __VA_ARGS__) F(__clc_float8_e5m2##X, __VA_ARGS__) \
  __CLC_IF_16_BITS(F(__clc_bfloat16##X, __VA_ARGS__))
#define __CLC_EACH_STANDARD(F, N, ...)                                                                \
  F(char##N, __VA_ARGS__) F(uchar##N, __VA_ARGS__) F(short##N, __VA_ARGS__) F(ushort##N, __VA_ARGS__) \
  F(int##N, __VA_ARGS__) F(uint##N, __VA_ARGS__) F(long##N, __VA_ARGS__) F(ulong##N, __VA_ARGS__)     \
  F(float##N, __VA_ARGS__) __CLC_IF_DOUBLE(F(double##N, __VA_ARGS__)) __CLC_IF_16_BITS(F(half##N, __VA_ARGS__))

// Clang stops declaring a name once it has a declaration, so the standard overloads are needed too.
#define __CLC_CONVERSION(T, R, name) R __attribute__((overloadable, const)) name(T);
#define __CLC_CONVERSIONS(N, X, R, name) \
  __CLC_EACH_STANDARD(__CLC_CONVERSION, N, R, name) __CLC_EACH_SMALL(__CLC_CONVERSION, X, R, name)
#define __CLC_TO_FLOAT(N, X, ...) __CLC_CONVERSIONS(N, X, float##N, convert_float##N)
__CLC_SMALL_WIDTHS(__CLC_TO_FLOAT, )

#ifndef CLC_LIBRARY
#include "small_float_names.h"
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
#endif
