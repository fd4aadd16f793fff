// What the vendors' compilers accept and clang refuses. The host asks for a part only after clang has given its error;
// see clcbuild/frontend/leniency.py.

#ifdef __CLC_BIT_FIELDS
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
#endif

// A sampler at program scope with no `const`.
#ifdef __CLC_CONST_SAMPLERS
#define sampler_t const sampler_t
#endif

// Clang refuses these in a kernel's parameters by their names.
#ifdef __CLC_PLAIN_SIZES
#define size_t __SIZE_TYPE__
#define ptrdiff_t __PTRDIFF_TYPE__
#define intptr_t __INTPTR_TYPE__
#define uintptr_t __UINTPTR_TYPE__
#endif

// Clang is in 3.0, the only version after 1.2 in which the generic address space can be turned off.
#ifdef __CLC_AS_VERSION_2
#undef __OPENCL_C_VERSION__
#undef __OPENCL_VERSION__
#define __OPENCL_C_VERSION__ 200
#define __OPENCL_VERSION__ 200
#endif

#ifdef __CLC_WIDENING
#define __CLC_ARGUMENT __clc_widened
#else
#define __CLC_ARGUMENT
#endif

// A call `f` whose arguments are evaluated once, and then go through CONVERT(argument, first, second, third).
#define __CLC_CALL_2(CONVERT, f, a, b)                                                           \
  ({                                                                                             \
    __auto_type __clc_a = __CLC_ARGUMENT(a);                                                     \
    __auto_type __clc_b = __CLC_ARGUMENT(b);                                                     \
    f(CONVERT(__clc_a, __clc_a, __clc_b, __clc_b), CONVERT(__clc_b, __clc_a, __clc_b, __clc_b)); \
  })
#define __CLC_CALL_3(CONVERT, f, a, b, c)                                                       \
  ({                                                                                            \
    __auto_type __clc_a = __CLC_ARGUMENT(a);                                                    \
    __auto_type __clc_b = __CLC_ARGUMENT(b);                                                    \
    __auto_type __clc_c = __CLC_ARGUMENT(c);                                                    \
    f(CONVERT(__clc_a, __clc_a, __clc_b, __clc_c), CONVERT(__clc_b, __clc_a, __clc_b, __clc_c), \
      CONVERT(__clc_c, __clc_a, __clc_b, __clc_c));                                             \
  })

#define __CLC_IS_VECTOR(x) (__builtin_classify_type(x) == __builtin_classify_type((int2)0))
#define __CLC_SAME(x, y) __builtin_types_compatible_p(__typeof__(x), __typeof__(y))
// Both sides of a choice must be valid, also the one that a vector does not take.
#define __CLC_SCALAR(x) __builtin_choose_expr(__CLC_IS_VECTOR(x), 0, x)
#define __CLC_AS_TYPE_OF(model, x, stays) __builtin_choose_expr(stays, x, (__typeof__(model))__CLC_SCALAR(x))
#define __CLC_ANY_VECTOR(a, b, c) (__CLC_IS_VECTOR(a) || __CLC_IS_VECTOR(b) || __CLC_IS_VECTOR(c))

// Scalars of several types become the type of their sum, as they would for `<` or `*`.
#define __CLC_COMMON(x, a, b, c)                                           \
  __CLC_AS_TYPE_OF(__CLC_SCALAR(a) + __CLC_SCALAR(b) + __CLC_SCALAR(c), x, \
                   __CLC_ANY_VECTOR(a, b, c) || (__CLC_SAME(a, b) && __CLC_SAME(a, c)))

// Scalars become `uint` if one is that or all are `ulong`, and otherwise `int`. That agrees with each call that clang
// can decide. Negative factors must keep their product, so the unsigned form is the full multiplication.
#define __CLC_HAS_TYPE(x, T) __CLC_SAME(__CLC_SCALAR(x) + 0, (T)0)
#define __CLC_IS_UNSIGNED(a, b, c)                                                  \
  (__CLC_HAS_TYPE(a, uint) || __CLC_HAS_TYPE(b, uint) || __CLC_HAS_TYPE(c, uint) || \
   (__CLC_HAS_TYPE(a, ulong) && __CLC_HAS_TYPE(b, ulong) && __CLC_HAS_TYPE(c, ulong)))
#define __CLC_WORD(x, a, b, c) \
  __CLC_AS_TYPE_OF(__builtin_choose_expr(__CLC_IS_UNSIGNED(a, b, c), 0u, 0), x, __CLC_ANY_VECTOR(a, b, c))
#define __CLC_IS_UINT(x) __CLC_SAME(x, 0u)
#define __CLC_MUL24(a, b) __builtin_choose_expr(__CLC_IS_UINT(a), __CLC_SCALAR(a) * __CLC_SCALAR(b), (mul24)(a, b))
#define __CLC_MAD24(a, b, c) \
  __builtin_choose_expr(__CLC_IS_UINT(a), __CLC_SCALAR(a) * __CLC_SCALAR(b) + __CLC_SCALAR(c), (mad24)(a, b, c))
