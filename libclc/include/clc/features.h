// The version, extension and feature macros. The host defines __CLC_HAS_name for each that the arch claims,
// and clang itself defines those that it knows for the `std` being built.

#if __CLC_VERSION == 200 && !defined(__CLC_HAS___opencl_c_generic_address_space)
#error "OpenCL C 2.0 needs the generic address space, which this arch lacks; use CL1.2 or CL3.0"
#endif

// Programs test the device's version to decide on built-ins that only a later `std` declares.
#if __CLC_VERSION < 200
#define __OPENCL_VERSION__ 120
#elif __CLC_VERSION == 200
#define __OPENCL_VERSION__ 200
#else
#define __OPENCL_VERSION__ 300
#endif

#define __IMAGE_SUPPORT__ 1

#define __kernel_exec(X, typen) \
  __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))
#define kernel_exec(X, typen) __kernel_exec(X, typen)

// Clang then declares the __global, __local and __private overloads beside the generic ones.
#define __opencl_c_named_address_space_builtins 1

// Before 2.0 the host asks for these once a program turns out to call one.
#if defined(cl_khr_subgroups) || defined(__opencl_c_subgroups) || \
    (defined(__CLC_SUB_GROUPS) && defined(__CLC_HAS_cl_khr_subgroups))
#define __opencl_subgroup_builtins 1
#endif

// The extensions of _MACRO_FEATURES in clcbuild/arch.py. `begin` lets a program enable one without a warning.
#ifdef __CLC_HAS_cl_khr_extended_bit_ops
#pragma OPENCL EXTENSION cl_khr_extended_bit_ops : begin
#define cl_khr_extended_bit_ops 1
#endif

// An arch has all of these or none.
#if defined(__CLC_HAS_cl_khr_subgroup_shuffle) && defined(__opencl_subgroup_builtins)
#pragma OPENCL EXTENSION cl_khr_subgroup_ballot : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_clustered_reduce : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_extended_types : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_non_uniform_arithmetic : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_non_uniform_vote : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_rotate : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_shuffle : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_shuffle_relative : begin
#define cl_khr_subgroup_ballot 1
#define cl_khr_subgroup_clustered_reduce 1
#define cl_khr_subgroup_extended_types 1
#define cl_khr_subgroup_non_uniform_arithmetic 1
#define cl_khr_subgroup_non_uniform_vote 1
#define cl_khr_subgroup_rotate 1
#define cl_khr_subgroup_shuffle 1
#define cl_khr_subgroup_shuffle_relative 1
#endif

#if defined(__CLC_HAS_cl_intel_required_subgroup_size) && defined(__opencl_subgroup_builtins)
#pragma OPENCL EXTENSION cl_intel_required_subgroup_size : begin
#define cl_intel_required_subgroup_size 1
#endif

#ifdef __CLC_HAS_cl_khr_integer_dot_product
#pragma OPENCL EXTENSION cl_khr_integer_dot_product : begin
#define cl_khr_integer_dot_product 1
#define __opencl_c_integer_dot_product_input_4x8bit 1
#define __opencl_c_integer_dot_product_input_4x8bit_packed 1
#endif

// Its functions are clang's __builtin_expect and __builtin_assume.
#ifdef __CLC_HAS_cl_khr_expect_assume
#pragma OPENCL EXTENSION cl_khr_expect_assume : begin
#define cl_khr_expect_assume 1
#endif

#if defined(__CLC_HAS_cl_ext_float_atomics) && __CLC_VERSION >= 200
#pragma OPENCL EXTENSION cl_ext_float_atomics : begin
#define cl_ext_float_atomics 1
#define __opencl_c_ext_fp32_global_atomic_add 1
#define __opencl_c_ext_fp32_local_atomic_add 1
#define __opencl_c_ext_fp32_global_atomic_min_max 1
#define __opencl_c_ext_fp32_local_atomic_min_max 1
#if defined(cl_khr_fp64) && defined(cl_khr_int64_base_atomics)
#define __opencl_c_ext_fp64_global_atomic_add 1
#define __opencl_c_ext_fp64_local_atomic_add 1
#define __opencl_c_ext_fp64_global_atomic_min_max 1
#define __opencl_c_ext_fp64_local_atomic_min_max 1
#endif
#ifdef cl_khr_fp16
#define __opencl_c_ext_fp16_global_atomic_load_store 1
#define __opencl_c_ext_fp16_local_atomic_load_store 1
#define __opencl_c_ext_fp16_global_atomic_add 1
#define __opencl_c_ext_fp16_local_atomic_add 1
#define __opencl_c_ext_fp16_global_atomic_min_max 1
#define __opencl_c_ext_fp16_local_atomic_min_max 1
#endif
#endif
