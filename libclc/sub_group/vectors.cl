// Provides: sub_group_(?P<KIND>broadcast|non_uniform_broadcast)
// Vectors move a word at a time, however small their components are.
#include <clc/overloads.h>

#define DEFINE(N, T)                                                                          \
  CLC_OVERLOAD T##N CLC_NAME(T##N value, uint lane) {                                         \
    enum { WORDS = (N * sizeof(T) + 3) / 4 };                                                 \
    union {                                                                                   \
      uint words[WORDS];                                                                      \
      T components[N];                                                                        \
    } packed = {0};                                                                           \
    _Pragma("unroll") for (int i = 0; i < N; i++) packed.components[i] = value[i];            \
    _Pragma("unroll") for (int i = 0; i < WORDS; i++) packed.words[i] = CLC_NAME(packed.words[i], lane); \
    _Pragma("unroll") for (int i = 0; i < N; i++) value[i] = packed.components[i];            \
    return value;                                                                             \
  }

CLC_OVERLOAD uint CLC_NAME(uint value, uint lane);
CLC_EACH_TYPE(CLC_VECTOR_WIDTHS, DEFINE)
