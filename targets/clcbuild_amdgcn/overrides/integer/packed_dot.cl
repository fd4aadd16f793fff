// Provides: dot_4x8packed_uu_uint dot_4x8packed_ss_int dot_4x8packed_us_int dot_4x8packed_su_int
// Provides: dot_acc_sat_4x8packed_uu_uint dot_acc_sat_4x8packed_ss_int
// Differs between related archs.
#include <clc/define.h>

#if __has_builtin(__builtin_amdgcn_udot4)
CLC_OVERLOAD uint dot_4x8packed_uu_uint(uint a, uint b) { return __builtin_amdgcn_udot4(a, b, 0, false); }

CLC_OVERLOAD uint dot_acc_sat_4x8packed_uu_uint(uint a, uint b, uint sum) {
  return __builtin_amdgcn_udot4(a, b, sum, true);
}
#endif

#if __has_builtin(__builtin_amdgcn_sudot4)
#define SIGNED_DOT(a, b, sum, saturates) __builtin_amdgcn_sudot4(true, a, true, b, sum, saturates)
#define MIXED_DOT(a, b) __builtin_amdgcn_sudot4(false, a, true, b, 0, false)
#elif __has_builtin(__builtin_amdgcn_sdot4)
#define SIGNED_DOT __builtin_amdgcn_sdot4
// An unsigned byte is its low seven bits, less its top bit taken as a signed byte.
#define MIXED_DOT(a, b) (SIGNED_DOT((a) & 0x7f7f7f7f, b, 0, false) - SIGNED_DOT((a) & 0x80808080, b, 0, false))
#endif

#ifdef SIGNED_DOT
CLC_OVERLOAD int dot_4x8packed_ss_int(uint a, uint b) { return SIGNED_DOT(a, b, 0, false); }
CLC_OVERLOAD int dot_4x8packed_us_int(uint a, uint b) { return MIXED_DOT(a, b); }
CLC_OVERLOAD int dot_4x8packed_su_int(uint a, uint b) { return MIXED_DOT(b, a); }
CLC_OVERLOAD int dot_acc_sat_4x8packed_ss_int(uint a, uint b, int sum) { return SIGNED_DOT(a, b, sum, true); }
#endif
