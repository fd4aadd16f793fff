// The scalar and vector types, and as_type.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;

// A vector is aligned to its size, which AArch64's C ABI would cap at 16 bytes.
#define __CLC_VECTOR(T, N, ROOM) typedef T T##N __attribute__((ext_vector_type(N), aligned(ROOM * sizeof(T))));
#define __CLC_VECTORS(T) \
  __CLC_VECTOR(T, 2, 2) __CLC_VECTOR(T, 3, 4) __CLC_VECTOR(T, 4, 4) __CLC_VECTOR(T, 8, 8) __CLC_VECTOR(T, 16, 16)

__CLC_VECTORS(char) __CLC_VECTORS(uchar) __CLC_VECTORS(short) __CLC_VECTORS(ushort)
__CLC_VECTORS(int) __CLC_VECTORS(uint) __CLC_VECTORS(long) __CLC_VECTORS(ulong) __CLC_VECTORS(float)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__CLC_VECTORS(double)
#endif

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__CLC_VECTORS(half)
#ifndef CLC_LIBRARY
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
#endif

#undef __CLC_VECTORS
#undef __CLC_VECTOR

typedef uint cl_mem_fence_flags;

// A macro cannot define macros, so each is spelled out.
#define __CLC_AS __builtin_astype
#define as_char(x) __CLC_AS((x), char)
#define as_char2(x) __CLC_AS((x), char2)
#define as_char3(x) __CLC_AS((x), char3)
#define as_char4(x) __CLC_AS((x), char4)
#define as_char8(x) __CLC_AS((x), char8)
#define as_char16(x) __CLC_AS((x), char16)
#define as_uchar(x) __CLC_AS((x), uchar)
#define as_uchar2(x) __CLC_AS((x), uchar2)
#define as_uchar3(x) __CLC_AS((x), uchar3)
#define as_uchar4(x) __CLC_AS((x), uchar4)
#define as_uchar8(x) __CLC_AS((x), uchar8)
#define as_uchar16(x) __CLC_AS((x), uchar16)
#define as_short(x) __CLC_AS((x), short)
#define as_short2(x) __CLC_AS((x), short2)
#define as_short3(x) __CLC_AS((x), short3)
#define as_short4(x) __CLC_AS((x), short4)
#define as_short8(x) __CLC_AS((x), short8)
#define as_short16(x) __CLC_AS((x), short16)
#define as_ushort(x) __CLC_AS((x), ushort)
#define as_ushort2(x) __CLC_AS((x), ushort2)
#define as_ushort3(x) __CLC_AS((x), ushort3)
#define as_ushort4(x) __CLC_AS((x), ushort4)
#define as_ushort8(x) __CLC_AS((x), ushort8)
#define as_ushort16(x) __CLC_AS((x), ushort16)
#define as_int(x) __CLC_AS((x), int)
#define as_int2(x) __CLC_AS((x), int2)
#define as_int3(x) __CLC_AS((x), int3)
#define as_int4(x) __CLC_AS((x), int4)
#define as_int8(x) __CLC_AS((x), int8)
#define as_int16(x) __CLC_AS((x), int16)
#define as_uint(x) __CLC_AS((x), uint)
#define as_uint2(x) __CLC_AS((x), uint2)
#define as_uint3(x) __CLC_AS((x), uint3)
#define as_uint4(x) __CLC_AS((x), uint4)
#define as_uint8(x) __CLC_AS((x), uint8)
#define as_uint16(x) __CLC_AS((x), uint16)
#define as_long(x) __CLC_AS((x), long)
#define as_long2(x) __CLC_AS((x), long2)
#define as_long3(x) __CLC_AS((x), long3)
#define as_long4(x) __CLC_AS((x), long4)
#define as_long8(x) __CLC_AS((x), long8)
#define as_long16(x) __CLC_AS((x), long16)
#define as_ulong(x) __CLC_AS((x), ulong)
#define as_ulong2(x) __CLC_AS((x), ulong2)
#define as_ulong3(x) __CLC_AS((x), ulong3)
#define as_ulong4(x) __CLC_AS((x), ulong4)
#define as_ulong8(x) __CLC_AS((x), ulong8)
#define as_ulong16(x) __CLC_AS((x), ulong16)
#define as_half(x) __CLC_AS((x), half)
#define as_half2(x) __CLC_AS((x), half2)
#define as_half3(x) __CLC_AS((x), half3)
#define as_half4(x) __CLC_AS((x), half4)
#define as_half8(x) __CLC_AS((x), half8)
#define as_half16(x) __CLC_AS((x), half16)
#define as_float(x) __CLC_AS((x), float)
#define as_float2(x) __CLC_AS((x), float2)
#define as_float3(x) __CLC_AS((x), float3)
#define as_float4(x) __CLC_AS((x), float4)
#define as_float8(x) __CLC_AS((x), float8)
#define as_float16(x) __CLC_AS((x), float16)
#define as_double(x) __CLC_AS((x), double)
#define as_double2(x) __CLC_AS((x), double2)
#define as_double3(x) __CLC_AS((x), double3)
#define as_double4(x) __CLC_AS((x), double4)
#define as_double8(x) __CLC_AS((x), double8)
#define as_double16(x) __CLC_AS((x), double16)
#define as_size_t(x) __CLC_AS((x), size_t)
#define as_ptrdiff_t(x) __CLC_AS((x), ptrdiff_t)
#define as_intptr_t(x) __CLC_AS((x), intptr_t)
#define as_uintptr_t(x) __CLC_AS((x), uintptr_t)
