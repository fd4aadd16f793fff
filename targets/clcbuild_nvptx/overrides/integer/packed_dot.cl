// Provides: dot_4x8packed_uu_uint dot_4x8packed_ss_int dot_4x8packed_us_int dot_4x8packed_su_int
// Differs between related archs.
#include <clc/define.h>

#if __CLC_SM >= 61
#define DEFINE(a_sign, b_sign, R)                                                                    \
  int dp4a_##a_sign##b_sign(uint a, uint b, int sum) __asm("llvm.nvvm.idp4a." #a_sign "." #b_sign); \
  CLC_OVERLOAD R dot_4x8packed_##a_sign##b_sign##_##R(uint a, uint b) { return dp4a_##a_sign##b_sign(a, b, 0); }

DEFINE(u, u, uint)
DEFINE(s, s, int)
DEFINE(u, s, int)
DEFINE(s, u, int)
#endif
