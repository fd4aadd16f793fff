// Provides: (?P<LOADS>vload)(?P<WIDTH>2|3|4|8|16) vstore(?P<WIDTH>2|3|4|8|16)
// For bfloat16 and float8, which move as the integers of their size.
// A folder is searched after its files, so programs without these types never compile this.
#include "../access.h"
#include <clc/small_floats.h>

#define SMALL(T) CLC_PASTE(T##x, WIDTH)
#define PUN(V, BITS) union { V value; VECTOR(BITS) bits; }

#ifdef LOADS
#define DEFINE_IN(SPACE, T, V, BITS)                                                            \
  CLC_OVERLOAD V CLC_NAME(size_t offset, const SPACE T *p) {                                    \
    PUN(V, BITS) loaded = {.bits = LOAD(BITS, SPACE, (const SPACE BITS *)p + offset * STRIDE)}; \
    return loaded.value;                                                                        \
  }
#define IN_CONSTANT(...) DEFINE_IN(__constant, __VA_ARGS__)
#else
#define DEFINE_IN(SPACE, T, V, BITS)                                    \
  CLC_OVERLOAD void CLC_NAME(V data, size_t offset, SPACE T *p) {       \
    PUN(V, BITS) stored = {.value = data};                              \
    STORE(BITS, SPACE, (SPACE BITS *)p + offset * STRIDE, stored.bits); \
  }
#define IN_CONSTANT(...)
#endif
#define DEFINE(T, BITS) IN_CONSTANT(T, SMALL(T), BITS) CLC_EACH_WRITABLE_SPACE(DEFINE_IN, T, SMALL(T), BITS)

DECLARE_ACCESS(uchar)
DECLARE_ACCESS(ushort)
DEFINE(__clc_float8_e4m3, uchar)
DEFINE(__clc_float8_e5m2, uchar)
CLC_IF_FP16(DEFINE(__clc_bfloat16, ushort))
