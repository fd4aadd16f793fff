// The state of a wave, which all instruction sets share.
#pragma once
#include "launch.h"

typedef struct {
  // Translated code writes these two, so they come first.
  uint place;  // The label where it goes on.
  uint site;   // The last that it came to.
  uint index, turns_left, arrivals;
  bool waiting, ended;
  bool doubts;  // Whether it has met a value with unknown bits. Until then `unknown` and `causes` are not kept.
  ulong present, active;  // The lanes that have a work-item, and those that instructions now act on.
  Launch *launch;
  uint *unknown;  // For each word of `rows`, the bits that the kernel has no right to know; see machine/doubts.cl.
  Cause *causes;  // Likewise, why.
  Region private_memory;
  // All from here to `mask` starts as zeros in each group.
  uint last_read;
  ulong arrived, missed, committed;  // See machine/barriers.cl.
  Whereabouts missed_barrier;
  uint met[2];  // See machine/races.cl.
  Knowledge released, seen, acquired;
  ulong writers[16];
  uchar depths[MOST_LANES];
  __attribute__((aligned(256))) Row mask;  // `active`, as 0 or ~0 in each lane.
  Row callers[MOST_CALLERS];  // The sites of the calls that each lane is in.
  Row rows[];
} Wave;

_Static_assert(sizeof(Wave) == WAVE_HEADER_BYTES, "emulator_records.py has the size");

// Routines are given rows by number. Those from FIRST_CONSTANT on hold one value in every lane.
static inline uint *row(Wave *wave, uint number) {
  return number < FIRST_CONSTANT ? wave->rows[number] : wave->launch->constants[number - FIRST_CONSTANT];
}

static inline ulong wide(const uint *low, uint lane) { return low[lane] | (ulong)low[lane + MOST_LANES] << 32; }
static inline Wave *wave_at(Launch *launch, uint index) { return (Wave *)(launch->waves + index * launch->wave_bytes); }
static inline uint item_of(const Wave *wave, uint lane) { return wave->index * wave->launch->wave_size + lane; }
static inline uint first_active(const Wave *wave) { return __builtin_ctzg(wave->active, 0); }
static inline void come_to(Wave *wave, uint site) { wave->site = site ? site : wave->site; }
static inline uint traits_of(const Wave *wave, uint site) { return wave->launch->sites[site].traits; }

#define EACH_LANE(lane)                                              \
  _Pragma("clang loop vectorize(assume_safety) vectorize_width(8) interleave(disable) unroll(disable)") \
  for (ulong lane = 0, lanes = wave->launch->wave_size == 32 ? 32 : 64; lane < lanes; lane++)

#define EACH_IN(bits, lane) \
  for (ulong left = (bits), lane; left && (lane = __builtin_ctzl(left), true); left &= left - 1)

#define EACH_WAVE(launch, wave) \
  for (Wave *wave = wave_at(launch, 0); wave < wave_at(launch, launch->wave_count); \
       wave = (Wave *)((uchar *)wave + launch->wave_bytes))

static inline void set_active(Wave *wave, ulong lanes_wanted) {
  wave->active = lanes_wanted;
  EACH_LANE(lane) wave->mask[lane] = -(uint)(lanes_wanted >> lane & 1);
}

// The active lanes in which a row is not 0.
static inline ulong ballot(Wave *wave, const uint *votes) {
  ulong bits = 0;
  EACH_LANE(lane) bits |= (ulong)(votes[lane] != 0) << lane;
  return bits & wave->active;
}

// These are in machine/faults.cl. A launch stops at the wave's next `dispatch`, and until then it touches no memory.

// For one of the translator's messages, at `wave->site`.
void fail(Wave *wave, uint lane, uint message);
// `use` is what the lane is doing with a value that has this cause, or ACCESSING if the cause is its own doing.
void report(Wave *wave, uint lane, Cause cause, Use use);
void report_at(Launch *launch, const Whereabouts *noticed, Cause cause, Use use);
void find_whereabouts(Wave *wave, uint lane, Whereabouts *found);
// The site itself, or if it is in a built-in function, the user's call.
uint placed_site(Wave *wave, uint lane, uint site);

// In machine/progress.cl.
void end_probe(Launch *launch);
// Whether the group can only go round and round, unless another changes global memory.
static inline bool is_stuck(const Launch *launch, const Group *group) { return launch->changes < group->stuck_until; }

static inline Cause cause_of(Wave *wave, uint lane, Fault fault, uint site, ulong address, bool writes) {
  return (Cause){address, 0, placed_site(wave, lane, site), item_of(wave, lane), fault, writes};
}

// These are in machine/doubts.cl. Any routine that writes a register must use one, so that no old doubt stays there.

void start_doubting(Wave *wave);  // It leaves `unknown` as it is.
void give_doubt(Wave *wave, uint *value, uint bits, Cause cause);
void copy_doubt(Wave *wave, uint *to, const uint *from);
// If any of the bits `read` of one value are unknown, so are the bits `spoilt` of another.
void inherit_doubt(Wave *wave, uint *to, const uint *from, uint read, uint spoilt);
// For a value that a shuffle took from the lane `source`.
void doubt_inactive_lane(Wave *wave, uint *value, uint lane, uint source, uint site);
// Reports the first of these lanes whose value has any of these bits unknown. Returns the lanes that have.
ulong require_known(Wave *wave, const uint *values, ulong among, uint bits, Use use);

static inline uint unknown_in(const Wave *wave, const uint *value) {
  ulong index = value - wave->rows[0];  // A constant is elsewhere.
  return wave->doubts && index < wave->launch->rows * MOST_LANES ? wave->unknown[index] : 0;
}

static inline Cause *cause_in(Wave *wave, const uint *value) { return &wave->causes[value - wave->rows[0]]; }

static inline void trust(Wave *wave, uint *values, ulong among) {
  if (wave->doubts)
    EACH_IN(among, lane) wave->unknown[values - wave->rows[0] + lane] = 0;
}

static inline void copy_value(Wave *wave, uint *to, const uint *from) {
  *to = *from;
  if (wave->doubts)
    copy_doubt(wave, to, from);
}

// Gives every lane a known value.
static inline void spread(Wave *wave, uint *out, uint value) {
  EACH_LANE(lane) out[lane] = value;
  trust(wave, out, ~0UL);
}

// Gives every lane a copy of one value, which may be among them.
static inline void spread_copy(Wave *wave, uint *out, const uint *from) {
  uint value = *from;
  EACH_LANE(lane) out[lane] = value;
  if (wave->doubts)
    for (uint lane = 0; lane < MOST_LANES; lane++)
      copy_doubt(wave, out + lane, from);
}
