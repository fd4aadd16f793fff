// Provides: shuffle(?P<TWO>2)?
// AVX has an instruction for a variable shuffle of four words. LLVM still folds it where the mask is constant.
#include <clc/define.h>

#ifdef __AVX2__
#define SHUFFLED(x, mask) __builtin_ia32_vpermilvarps(as_float4(x), as_int4(mask))

#ifdef TWO
#define DEFINE(V)                                                                  \
  CLC_OVERLOAD V shuffle2(V x, V y, uint4 mask) {                                  \
    return __builtin_astype(mask << 29 ? SHUFFLED(y, mask) : SHUFFLED(x, mask), V); \
  }
#else
#define DEFINE(V) \
  CLC_OVERLOAD V shuffle(V x, uint4 mask) { return __builtin_astype(SHUFFLED(x, mask), V); }
#endif

DEFINE(float4) DEFINE(int4) DEFINE(uint4)
#endif
