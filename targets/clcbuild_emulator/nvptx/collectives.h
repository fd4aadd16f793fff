// What lanes get from the instructions at which they meet.
#pragma once
#include "wave.h"

#define EACH_OF_32(lane) \
  _Pragma("clang loop vectorize(assume_safety) vectorize_width(8)") for (uint lane = 0; lane < 32; lane++)

#define KINDS(X)                                                                                            \
  X(barrier) X(aligned_barrier) X(only) X(shuffle_up) X(shuffle_down) X(shuffle_bfly) X(shuffle_idx)        \
  X(vote_all) X(vote_any) X(vote_uni) X(vote_ballot) X(match_any) X(match_all) X(reduce_add) X(reduce_and)  \
  X(reduce_or) X(reduce_xor) X(reduce_min_u32) X(reduce_max_u32) X(reduce_min_s32) X(reduce_max_s32)
#define LISTED(kind) kind,
typedef enum { KINDS(LISTED) } Kind;

// Each lane leaves its operands here, since from sm_70 on the members need not be at the same instruction.
typedef struct {
  uint kinds[32], members[32], a[32], b[32], c[32], results[32], flags[32], sites[32];
} Meeting;

// The lanes that have this value.
static inline uint holding(const uint *values, uint value) {
  uint lanes = 0;
  EACH_OF_32(lane) lanes |= (uint)(values[lane] == value) << lane;
  return lanes;
}

static inline void copy_active(Wave *wave, uint *to, const uint *from) {
  EACH_OF_32(lane) to[lane] = (from[lane] & wave->mask[lane]) | (to[lane] & ~wave->mask[lane]);
  if (wave->doubts)
    EACH_IN(wave->active, lane) copy_doubt(wave, to + lane, from + lane);
}

// `c` holds the clamp in bits 0 to 4, and the segment mask in bits 8 to 12.
static void shuffle(Wave *wave, Meeting *meeting, Kind kind, uint come, int lane) {
  int b = meeting->b[lane] & 31, segment = meeting->c[lane] >> 8 & 31;
  int least = lane & segment, most = least | (meeting->c[lane] & 31 & ~segment);
  int source = kind == shuffle_up     ? lane - b
               : kind == shuffle_down ? lane + b
               : kind == shuffle_bfly ? lane ^ b
                                      : least | (b & ~segment);
  bool in_range = kind == shuffle_up ? source >= most : source <= most;
  source = in_range ? source : lane;
  meeting->results[lane] = GARBAGE, meeting->flags[lane] = in_range;
  if (come >> source & 1)
    copy_value(wave, &meeting->results[lane], &meeting->a[source]);
  else
    doubt_inactive_lane(wave, &meeting->results[lane], lane, source, meeting->sites[lane]);
  inherit_doubt(wave, &meeting->results[lane], &meeting->b[lane], 31, ~0u);
}

static uint combined(Kind kind, uint a, uint b) {
  switch (kind) {
  case reduce_add: return a + b;
  case reduce_and: return a & b;
  case reduce_or: return a | b;
  case reduce_xor: return a ^ b;
  case reduce_min_u32: return min(a, b);
  case reduce_max_u32: return max(a, b);
  case reduce_min_s32: return min((int)a, (int)b);
  default: return max((int)a, (int)b);
  }
}

static uint common_result(const Meeting *meeting, Kind kind, uint come) {
  uint votes = come & ~holding(meeting->a, 0), result = meeting->a[__builtin_ctz(come)];
  switch (kind) {
  case vote_all: return votes == come;
  case vote_any: return votes != 0;
  case vote_uni: return votes == come || !votes;
  case vote_ballot: return votes;
  default: EACH_IN(come & (come - 1), lane) result = combined(kind, result, meeting->a[lane]);
  }
  return result;
}

static void complete(Wave *wave, Meeting *meeting, Kind kind, uint come) {
  trust(wave, meeting->results, come);
  if (kind >= shuffle_up && kind <= shuffle_idx) {
    EACH_IN(come, lane) shuffle(wave, meeting, kind, come, lane);
    return;
  }
  if (kind == match_any || kind == match_all) {
    EACH_IN(come, lane) {
      uint same = come & holding(meeting->a, meeting->a[lane]) & holding(meeting->b, meeting->b[lane]);
      meeting->results[lane] = kind == match_any || same == come ? same : 0, meeting->flags[lane] = same == come;
    }
  } else if (kind != only) {
    uint result = common_result(meeting, kind, come);
    EACH_IN(come, lane) meeting->results[lane] = result;
  }
  if (wave->doubts)
    EACH_IN(come, source) EACH_IN(come, lane)
      inherit_doubt(wave, &meeting->results[lane], &meeting->a[source], ~0u, kind == vote_ballot ? 1 << source : ~0u);
}
