// The part of small_floats.h that only programs see.

#if __CLC_VERSION == 200 || defined(__opencl_c_generic_address_space)
#define __CLC_IF_GENERIC(...) __VA_ARGS__
#else
#define __CLC_IF_GENERIC(...)
#endif

#define __CLC_LOAD(space, V, T, N) V __attribute__((overloadable, pure)) vload##N(size_t, const space T *);
#define __CLC_ACCESS_IN(space, V, T, N) \
  __CLC_LOAD(space, V, T, N) void __attribute__((overloadable)) vstore##N(V, size_t, space T *);
#define __CLC_ACCESS(V, T, N)                                                                          \
  __CLC_LOAD(__constant, V, T, N) __CLC_ACCESS_IN(__global, V, T, N) __CLC_ACCESS_IN(__local, V, T, N) \
  __CLC_ACCESS_IN(__private, V, T, N) __CLC_IF_GENERIC(__CLC_ACCESS_IN(__generic, V, T, N))
#define __CLC_ACCESS_BY_ENDING(T, ending, N) __CLC_ACCESS(T##ending, T, N)
#define __CLC_LOADS_AND_STORES(N, X, ...) \
  __CLC_EACH_STANDARD(__CLC_ACCESS_BY_ENDING, , N, N) __CLC_EACH_SMALL(__CLC_ACCESS_BY_ENDING, , X, N)
__CLC_SMALL_VECTORS(__CLC_LOADS_AND_STORES, )

// OpenCL C 1.1 has no `static`.
#define __CLC_HELPER __attribute__((overloadable, internal_linkage))

// A float holds any of them exactly, so the host sends the arguments of other built-ins through these.
#ifdef __CLC_WIDENING
#define __CLC_KEEP(T, ...) \
  T __CLC_HELPER __clc_widened(T __x) { return __x; }
#define __CLC_WIDEN(T, N) \
  float##N __CLC_HELPER __clc_widened(T __x) { return convert_float##N(__x); }
#define __CLC_WIDENED(N, X, ...) __CLC_EACH_STANDARD(__CLC_KEEP, N, ) __CLC_EACH_SMALL(__CLC_WIDEN, X, N)
__CLC_SMALL_WIDTHS(__CLC_WIDENED, )
#define __CLC_WIDEN_1(a) __clc_widened(a)
#define __CLC_WIDEN_2(a, b) __clc_widened(a), __clc_widened(b)
#define __CLC_WIDEN_3(a, b, c) __clc_widened(a), __clc_widened(b), __clc_widened(c)
#define __CLC_FOURTH(a, b, c, d, ...) d
#define __CLC_WIDEN_ALL(...) __CLC_FOURTH(__VA_ARGS__, __CLC_WIDEN_3, __CLC_WIDEN_2, __CLC_WIDEN_1, )(__VA_ARGS__)
#endif

// A vector also has the name that pasting a width onto its scalar's gives, as in `T##4`.
#ifdef __CLC_OWN_SMALL_VECTORS
#define __CLC_NAME_TYPES(name) typedef __clc_##name name;
#else
#define __CLC_NAME_VECTOR(N, X, name) typedef __clc_##name##X name##X, name##N;
#define __CLC_NAME_TYPES(name) typedef __clc_##name name; __CLC_SMALL_VECTORS(__CLC_NAME_VECTOR, name)
#endif
#define __CLC_TO_SMALL(N, X, name, suffix) __CLC_CONVERSIONS(N, X, __clc_##name##X, convert_##name##X##suffix)
#define __CLC_TO_PASTED(N, X, name, suffix) __CLC_CONVERSIONS(N, X, __clc_##name##X, convert_##name##N##suffix)
#ifdef __CLC_PASTED_CONVERSIONS
#define __CLC_NAME_CONVERSIONS(...) \
  __CLC_SMALL_WIDTHS(__CLC_TO_SMALL, __VA_ARGS__) __CLC_SMALL_VECTORS(__CLC_TO_PASTED, __VA_ARGS__)
#else
#define __CLC_NAME_CONVERSIONS(...) __CLC_SMALL_WIDTHS(__CLC_TO_SMALL, __VA_ARGS__)
#endif

#if defined(__CLC_BFLOAT16) && defined(cl_khr_fp16)
__CLC_NAME_TYPES(bfloat16)
__CLC_NAME_CONVERSIONS(bfloat16, )
__CLC_NAME_CONVERSIONS(bfloat16, _rte)
__CLC_NAME_CONVERSIONS(bfloat16, _rtz)
__CLC_NAME_CONVERSIONS(bfloat16, _rtp)
__CLC_NAME_CONVERSIONS(bfloat16, _rtn)
#define as_bfloat16(x) __CLC_AS((x), __clc_bfloat16)
#define as_bfloat16x2(x) __CLC_AS((x), __clc_bfloat16x2)
#define as_bfloat16x3(x) __CLC_AS((x), __clc_bfloat16x3)
#define as_bfloat16x4(x) __CLC_AS((x), __clc_bfloat16x4)
#define as_bfloat16x8(x) __CLC_AS((x), __clc_bfloat16x8)
#define as_bfloat16x16(x) __CLC_AS((x), __clc_bfloat16x16)
#elif defined(__CLC_BFLOAT16)
#error "this arch does not support bfloat16"
#endif

#define __CLC_NAME_FLOAT8(name)                                                            \
  __CLC_NAME_TYPES(name) __CLC_NAME_CONVERSIONS(name, ) __CLC_NAME_CONVERSIONS(name, _rte) \
  __CLC_NAME_CONVERSIONS(name, _sat) __CLC_NAME_CONVERSIONS(name, _sat_rte)

#ifdef __CLC_FLOAT8_E4M3
__CLC_NAME_FLOAT8(float8_e4m3)
#define as_float8_e4m3(x) ((__clc_float8_e4m3){as_uchar(x)})
#define as_float8_e4m3x2(x) ((__clc_float8_e4m3x2){as_uchar2(x)})
#define as_float8_e4m3x3(x) ((__clc_float8_e4m3x3){as_uchar3(x)})
#define as_float8_e4m3x4(x) ((__clc_float8_e4m3x4){as_uchar4(x)})
#define as_float8_e4m3x8(x) ((__clc_float8_e4m3x8){as_uchar8(x)})
#define as_float8_e4m3x16(x) ((__clc_float8_e4m3x16){as_uchar16(x)})
#endif

#ifdef __CLC_FLOAT8_E5M2
__CLC_NAME_FLOAT8(float8_e5m2)
#define as_float8_e5m2(x) ((__clc_float8_e5m2){as_uchar(x)})
#define as_float8_e5m2x2(x) ((__clc_float8_e5m2x2){as_uchar2(x)})
#define as_float8_e5m2x3(x) ((__clc_float8_e5m2x3){as_uchar3(x)})
#define as_float8_e5m2x4(x) ((__clc_float8_e5m2x4){as_uchar4(x)})
#define as_float8_e5m2x8(x) ((__clc_float8_e5m2x8){as_uchar8(x)})
#define as_float8_e5m2x16(x) ((__clc_float8_e5m2x16){as_uchar16(x)})
#endif

// Clang's own reinterpretation takes no structs.
#if defined(__CLC_FLOAT8_E4M3) || defined(__CLC_FLOAT8_E5M2)
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
void __attribute__((overloadable)) __clc_bits_of(...);
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable
#define __CLC_BITS_OF(N, X, T) \
  uchar##N __CLC_HELPER __clc_bits_of(T##X __x) { return __x.bits; }
__CLC_SMALL_WIDTHS(__CLC_BITS_OF, __clc_float8_e4m3)
__CLC_SMALL_WIDTHS(__CLC_BITS_OF, __clc_float8_e5m2)
#define __CLC_IS_STRUCT(x) (__builtin_classify_type(x) == __builtin_classify_type(*(__private __clc_float8_e4m3 *)0))
#undef __CLC_AS
#define __CLC_AS(x, T) __builtin_astype(__builtin_choose_expr(__CLC_IS_STRUCT(x), __clc_bits_of(x), x), T)
#endif
