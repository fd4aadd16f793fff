// Provides: shuffle(?P<TWO>2)?
// AVX has an instruction for a variable shuffle of four words. LLVM still folds it where the mask is constant.
#include <clc/define.h>

#ifdef __AVX2__
#define SHUFFLED(x, mask) __builtin_ia32_vpermilvarps(as_float4(x), as_int4(mask))

#ifdef TWO
// It makes no code. Without it, storing the result where x or y came from is a masked store, which is slow on AMD's.
float4 fenced(float4) __asm__("llvm.arithmetic.fence.v4f32");

#define DEFINE(V)                                                                          \
  CLC_OVERLOAD V shuffle2(V x, V y, uint4 mask) {                                          \
    return __builtin_astype(fenced(mask << 29 ? SHUFFLED(y, mask) : SHUFFLED(x, mask)), V); \
  }
#else
#define DEFINE(V) \
  CLC_OVERLOAD V shuffle(V x, uint4 mask) { return __builtin_astype(SHUFFLED(x, mask), V); }
#endif

DEFINE(float4) DEFINE(int4) DEFINE(uint4)
#endif
