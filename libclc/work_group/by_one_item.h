// Reductions and scans where a sub-group is one work-item. The first work-item combines all the values, in a function
// of its own so that the rest of the kernel stays simple.

// After a barrier, waits for what the first work-item has done since.
void __clc_await_first_item(void);

#ifdef REDUCE
// Sixteen independent streams, written as vectors because a kernel with gangs is not vectorised again.
#define MERGE CLC_PASTE(MERGE_, OP)
#define MERGE_add(a, b) ((a) + (b))  // Vectors of signed integers wrap.
#define MERGE_min __builtin_elementwise_min
#define MERGE_max __builtin_elementwise_max
#define COLLECT(T)                                                                         \
  typedef T##16 __attribute__((aligned(sizeof(T)), may_alias)) Streams;                    \
  uint at = 1;                                                                             \
  T result = in[0];                                                                        \
  if (count >= 16) {                                                                       \
    T##16 streams = *(const __local Streams *)in;                                          \
    for (at = 16; at + 16 <= count; at += 16)                                              \
      streams = MERGE(streams, *(const __local Streams *)(in + at));                       \
    T##8 eight = MERGE(streams.lo, streams.hi);                                            \
    T##4 four = MERGE(eight.lo, eight.hi);                                                 \
    T##2 two = MERGE(four.lo, four.hi);                                                    \
    result = COMBINE(T, two.x, two.y);                                                     \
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
