// Reductions and scans where a sub-group is one work-item. The first work-item combines all the values, in a function
// of its own so that the rest of the kernel stays simple.

// After a barrier, waits for what the first work-item has done since.
void __clc_await_first_item(void);

#ifdef REDUCE
#define STREAMS 16  // Independent of each other, so that they fill vector registers.
#define COLLECT(T)                                                                         \
  T streams[STREAMS];                                                                      \
  uint at = 1;                                                                             \
  T result = in[0];                                                                        \
  if (count >= STREAMS) {                                                                  \
    for (uint i = 0; i < STREAMS; i++) streams[i] = in[i];                                 \
    for (at = STREAMS; at + STREAMS <= count; at += STREAMS)                               \
      for (uint i = 0; i < STREAMS; i++) streams[i] = COMBINE(T, streams[i], in[at + i]);  \
    _Pragma("unroll") for (uint left = STREAMS / 2; left; left /= 2)                       \
      for (uint i = 0; i < left; i++) streams[i] = COMBINE(T, streams[i], streams[left + i]); \
    result = streams[0];                                                                   \
  }                                                                                        \
  _Pragma("nounroll") for (; at < count; at++) result = COMBINE(T, result, in[at]);        \
  *out = result;
#define OWN 0
#else

#ifdef EXCLUSIVE
#define RESULT exclusive
#else
#define RESULT inclusive
#endif

#define COLLECT(T)                                                                         \
  T inclusive = IDENTITY(T);                                                               \
  for (uint at = 0; at < count; at++) {                                                    \
    T exclusive = inclusive;                                                               \
    inclusive = COMBINE(T, exclusive, in[at]);                                             \
    out[at] = RESULT;                                                                      \
  }
#define OWN get_local_linear_id()
#endif

#define DEFINE(T)                                                                          \
  __attribute__((noinline)) CLC_STATIC void collect(__local T *out, const __local T *in, uint count) { \
    COLLECT(T)                                                                             \
  }                                                                                        \
  CLC_OVERLOAD T CLC_NAME(T value) {                                                       \
    __local T *in = next_half(), *out = next_half();                                       \
    in[get_local_linear_id()] = value;                                                     \
    barrier(CLK_LOCAL_MEM_FENCE);                                                          \
    uint count = get_local_size(0) * get_local_size(1) * get_local_size(2);                \
    if (get_local_linear_id() == 0) collect(out, in, count);                               \
    __clc_await_first_item();                                                              \
    return out[OWN];                                                                       \
  }
