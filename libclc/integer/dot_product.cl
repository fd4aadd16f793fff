// Provides: dot dot_acc_sat dot_4x8packed_uu_uint dot_4x8packed_ss_int dot_4x8packed_us_int dot_4x8packed_su_int
// Provides: dot_acc_sat_4x8packed_uu_uint dot_acc_sat_4x8packed_ss_int dot_acc_sat_4x8packed_us_int
// Provides: dot_acc_sat_4x8packed_su_int
// All go through the packed forms, so that a target need not override `dot`, which most programs call with floats.
#include <clc/define.h>

#define PRODUCT(lane, R) (R)(x.lane * y.lane)

#define DEFINE(signs, R, A, B)                                                                          \
  CLC_OVERLOAD R dot_4x8packed_##signs##_##R(uint a, uint b) {                                          \
    A x = as_##A(a);                                                                                    \
    B y = as_##B(b);                                                                                    \
    return PRODUCT(x, R) + PRODUCT(y, R) + PRODUCT(z, R) + PRODUCT(w, R);                               \
  }                                                                                                     \
  CLC_OVERLOAD R dot_acc_sat_4x8packed_##signs##_##R(uint a, uint b, R sum) {                           \
    return __builtin_elementwise_add_sat(dot_4x8packed_##signs##_##R(a, b), sum);                       \
  }                                                                                                     \
  CLC_OVERLOAD R dot(A a, B b) { return dot_4x8packed_##signs##_##R(as_uint(a), as_uint(b)); }          \
  CLC_OVERLOAD R dot_acc_sat(A a, B b, R sum) {                                                         \
    return dot_acc_sat_4x8packed_##signs##_##R(as_uint(a), as_uint(b), sum);                            \
  }

DEFINE(uu, uint, uchar4, uchar4)
DEFINE(ss, int, char4, char4)
DEFINE(us, int, uchar4, char4)
DEFINE(su, int, char4, uchar4)
