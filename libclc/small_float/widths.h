// The types of a template that has WIDTH for a vector and lacks it for a scalar.
#pragma once
#include <clc/define.h>
#include <clc/small_floats.h>

#ifdef WIDTH
#define COUNT WIDTH
#define SMALL_WIDTH CLC_PASTE(x, WIDTH)
#define LANE(value, index) (value)[index]
#else
#define COUNT 1
#define WIDTH
#define SMALL_WIDTH
#define LANE(value, index) (value)
#endif

#define VECTOR(T) CLC_PASTE(T, WIDTH)
#define SMALL(name) CLC_PASTE(CLC_PASTE(__clc_, name), SMALL_WIDTH)
#define EACH_SMALL(F) F(SMALL(float8_e4m3)) F(SMALL(float8_e5m2)) CLC_IF_FP16(F(SMALL(bfloat16)))

// Hardware converts float8 in pairs. An odd lane is paired with itself.
#define EACH_PAIR(i, j) _Pragma("unroll") for (int i = 0, j = COUNT > 1; i < COUNT; i += 2, j = i + (i + 1 < COUNT))
