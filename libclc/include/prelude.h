// What OpenCL C predefines, apart from the functions, which clang declares. Every compilation starts with this.
#pragma clang system_header

// C++ for OpenCL 2021 builds on OpenCL C 3.0, and lacks that macro.
#ifdef __OPENCL_CPP_VERSION__
#define __CLC_VERSION 300
#else
#define __CLC_VERSION __OPENCL_C_VERSION__
#endif

#include "clc/features.h"
#include "clc/types.h"
#include "clc/constants.h"
#include "clc/image_constants.h"
#include "clc/memory_model.h"
#include "clc/unavailable.h"

#ifdef __cplusplus
#pragma OPENCL EXTENSION __cl_clang_non_portable_kernel_param_types : enable
#define restrict __restrict
extern "C" {
#endif

// The one function that clang leaves to us. The library defines it with other parameters.
#ifndef CLC_LIBRARY
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable  // Before 1.2, clang makes no exception for it.
int printf(__constant const char *restrict, ...) __attribute__((format(printf, 1, 2)));
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable
#endif

// A macro in `runtime-defines` reads its value from here.
const __private void *__clc_runtime_define(uint index) __attribute__((const));

#ifdef __cplusplus
}
#endif

#ifdef __CLC_SMALL_FLOATS
#include "clc/small_floats.h"
#endif

#ifdef __CLC_LENIENT
#include "clc/lenient.h"
#endif

#ifdef __CLC_REPORT_SOUGHT
#include "clc/sought.h"
#endif

// A pragma with the names that tell related archs apart; see clcbuild/frontend/arch_sharing.py.
#ifdef __CLC_POISON
__CLC_POISON
#endif
