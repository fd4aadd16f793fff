// What a target with sub-groups of more than one work-item supplies, and what collective functions share.
// Sub-groups are runs of get_max_sub_group_size() work-items by linear local id; the last may be shorter.
#pragma once
#include <clc/define.h>

// The `value` of a lane, which is the same one for the whole sub-group.
uint __clc_read_lane(uint value, uint lane);

// One of the log2(size) steps of a scan. It gives the `value` of the lane whose running result covers the lanes
// just before this one's, or `identity` if there is none yet. It reads only lower lanes, which always exist.
uint __clc_scan_step(uint value, uint identity, uint step);

// The rest have generic versions for any size, which a target may replace with quicker ones.

// get_sub_group_size(), for when the whole sub-group asks.
uint __clc_count_lanes(void);

// One step of a reduction among `count` lanes: the `value` of lane PARTNER(distance), or if that is not one of them,
// this lane's own. Before the step, all the lanes that are equal modulo 2 * distance have the same value.
uint __clc_reduce_step(uint value, uint distance, uint count);
#define PARTNER(distance) ((get_sub_group_local_id() ^ (distance)) % (2 * (distance)))

// sub_group_shuffle the slow way, by reading one lane after another.
uint __clc_shuffle_by_reading(uint value, uint lane);

// BY_WORDS makes a T of F(x, ...) and, if it needs a second word, F(y, ...).
#define AS_WORDS(T, value) as_uint2((ulong)__builtin_astype(value, CLC_UNSIGNED(T)))
#define BY_WORDS(T, F, ...) \
  __builtin_astype((CLC_UNSIGNED(T))as_ulong((uint2)(F(x, __VA_ARGS__), sizeof(T) > 4 ? F(y, __VA_ARGS__) : 0)), T)

// A function `uint move(uint value, ...)`, for a value of any scalar type.
#define MOVED(T, move, value, ...) BY_WORDS(T, MOVED_WORD, T, move, value, ##__VA_ARGS__)
#define MOVED_WORD(word, T, move, value, ...) move(AS_WORDS(T, value).word, ##__VA_ARGS__)

#define EACH_WIDE_INTEGER(F) F(int) F(uint) F(long) F(ulong)
#define EACH_SMALL_INTEGER(F) F(char) F(uchar) F(short) F(ushort)
#define EACH_COLLECTIVE_TYPE(F) EACH_WIDE_INTEGER(F) CLC_EACH_FLOAT(F)
#define EACH_TYPE_BUT_UINT(F) EACH_SMALL_INTEGER(F) F(int) F(long) F(ulong) CLC_EACH_FLOAT(F)

// For a template whose OP is one of these.
#define COMBINE(T, a, b) CLC_PASTE(COMBINE_, OP)(T, a, b)
#define WRAPPING(a) _Generic(a, int: (uint)(a), long: (ulong)(a), default: a)
#define COMBINE_add(T, a, b) (T)(WRAPPING(a) + (b))
#define COMBINE_mul(T, a, b) (T)(WRAPPING(a) * (b))
#define COMBINE_min(T, a, b) __builtin_elementwise_min(a, b)
#define COMBINE_max(T, a, b) __builtin_elementwise_max(a, b)
#define COMBINE_and(T, a, b) ((a) & (b))
#define COMBINE_or(T, a, b) ((a) | (b))
#define COMBINE_xor(T, a, b) ((a) ^ (b))
#define IDENTITY(T) ((T)CLC_PASTE(IDENTITY_, OP)(T))
#define IDENTITY_add(T) 0
#define IDENTITY_mul(T) 1
#define IDENTITY_min(T) \
  _Generic((T)0, int: INT_MAX, uint: UINT_MAX, long: LONG_MAX, ulong: ULONG_MAX, default: INFINITY)
#define IDENTITY_max(T) _Generic((T)0, int: INT_MIN, uint: 0, long: LONG_MIN, ulong: 0, default: -INFINITY)
#define IDENTITY_and(T) -1
#define IDENTITY_or(T) 0
#define IDENTITY_xor(T) 0
