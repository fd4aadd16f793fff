// The instructions that look across a wave, and the upkeep of its execution mask.
#include "wave.h"

static uint width(const Wave *wave) { return wave->launch->wave_size; }
static bool is_active(const Wave *wave, uint lane) { return wave->active >> lane & 1; }

void take_exec(Wave *wave, uint exec, uint site) {
  come_to(wave, site);
  for (uint word = 0; wave->doubts && word < width(wave) / 32; word++) {
    const uint *bits = row(wave, exec + word);
    if (unknown_in(wave, bits))
      report(wave, 32 * word + __builtin_ctz(unknown_in(wave, bits)), *cause_in(wave, bits), BRANCHING);
  }
  set_active(wave, wide(row(wave, exec), 0) & ~0UL >> 64 - width(wave));
}

void write_mask(Wave *wave, uint to, uint votes) {
  const uint *each = row(wave, votes);
  ulong bits = ballot(wave, each);
  for (uint word = 0; word < width(wave) / 32; word++) {
    uint *out = row(wave, to + word);
    spread(wave, out, bits >> 32 * word);
    if (!wave->doubts)
      continue;
    EACH_IN((uint)(wave->active >> 32 * word), bit) inherit_doubt(wave, out, each + 32 * word + bit, ~0u, 1u << bit);
    if (unknown_in(wave, out))
      spread_copy(wave, out, out);
  }
}

void require_zero(Wave *wave, uint value, uint message) {
  if (*row(wave, value))
    fail(wave, 0, message);
}

// From gfx12 on, the group's id is in ttmp9 and ttmp7, and the wave's in ttmp8.
void start_trap_temporaries(Wave *wave, uint first, uint has_z) {
  const uint *group = wave->launch->group.id;
  spread(wave, row(wave, first + 7), group[1] | (has_z ? group[2] << 16 : 0));
  spread(wave, row(wave, first + 8), wave->index << 25);
  spread(wave, row(wave, first + 9), group[0]);
}

void read_first_lane(Wave *wave, uint to, uint from) {
  spread_copy(wave, row(wave, to), row(wave, from) + first_active(wave));
}

void read_lane(Wave *wave, uint to, uint from, uint lane, uint site) {
  uint source = *row(wave, lane) % width(wave), *out = row(wave, to);
  if (wave->doubts)
    require_known(wave, row(wave, lane), 1, width(wave) - 1, ADDRESSING);
  spread_copy(wave, out, row(wave, from) + source);
  if (wave->active && !is_active(wave, source))
    doubt_inactive_lane(wave, out, first_active(wave), source, site), spread_copy(wave, out, out);
}

void write_lane(Wave *wave, uint to, uint value, uint lane) {
  copy_value(wave, row(wave, to) + *row(wave, lane) % width(wave), row(wave, value));
}

// M0 is added to the number of the result or of the source. Past the registers, nothing is written and garbage is read.
void move_indexed(Wave *wave, uint to, uint from, uint m0, uint m0_mask, uint indexes_result, uint words, uint scalar) {
  if (wave->doubts)
    require_known(wave, row(wave, m0), 1, m0_mask, ADDRESSING);
  ulong indexed = (ulong)(indexes_result ? to : from) + (*row(wave, m0) & m0_mask);
  bool exists = indexed + words <= (scalar ? 106 : wave->launch->rows);
  for (uint word = 0; word < words && (exists || !indexes_result); word++) {
    uint *out = row(wave, (indexes_result ? indexed : to) + word);
    uint garbage = GARBAGE;
    EACH_IN(scalar ? ~0UL : wave->active, lane)
      copy_value(wave, out + lane, exists ? row(wave, (indexes_result ? from : indexed) + word) + lane : &garbage);
  }
}

// In place of a lane to read from.
enum { ZERO = -1, UNCHANGED = -2 };

// Each active lane takes the value of the one that `sources` names. Every lane reads before any writes.
static void gather(Wave *wave, uint *out, const uint *in, const int *sources) {
  Row values, unknown;
  Cause causes[MOST_LANES];
  EACH_IN(wave->active, lane) {
    const uint *source = sources[lane] == UNCHANGED ? out + lane : in + sources[lane];
    values[lane] = sources[lane] == ZERO ? 0 : *source;
    if ((unknown[lane] = sources[lane] == ZERO ? 0 : unknown_in(wave, source)))
      causes[lane] = *cause_in(wave, source);
  }
  trust(wave, out, wave->active);
  EACH_IN(wave->active, lane) {
    out[lane] = values[lane];
    if (unknown[lane])
      give_doubt(wave, out + lane, unknown[lane], causes[lane]);
  }
}

// `source` may use `lane`.
#define GATHER(source)                                  \
  int sources[MOST_LANES];                              \
  EACH_IN(wave->active, lane) sources[lane] = (source); \
  gather(wave, row(wave, to), row(wave, from), sources);

static int unless_inactive(const Wave *wave, int lane, bool fetch_inactive, int otherwise) {
  return lane >= 0 && (fetch_inactive || is_active(wave, lane)) ? lane : otherwise;
}

// The lane that a DPP control reads, or -1 if it is out of range.
static int dpp_source(int lane, int control) {
  int start = lane & ~15, column = lane & 15, count = control & 15;
  switch (control >> 4) {
  case 0x10: return column + count < 16 ? lane + count : -1;
  case 0x11: return column >= count ? lane - count : -1;
  case 0x12: return start | (column - count & 15);
  case 0x13: return count == 0 ? (lane < 63 ? lane + 1 : -1) : count == 4 ? lane + 1 & 63 : count == 8 ? lane - 1 : lane - 1 & 63;
  case 0x14: return count == 0 ? lane ^ 15 : count == 1 ? lane ^ 7 : count == 2 ? start - 1 : lane >= 32 ? 31 : -1;
  case 0x15: return start | count;
  case 0x16: return lane ^ count;
  default: return (lane & ~3) | (control >> 2 * (lane & 3) & 3);
  }
}

// A lane with no source gets 0 under `bound`. Otherwise it becomes inactive, as one in a masked row or bank does.
void data_parallel(Wave *wave, uint to, uint from, uint words, uint control, uint rows, uint banks, uint bound,
                   uint fetch_inactive) {
  ulong writing = 0;
  GATHER(unless_inactive(wave, dpp_source(lane, control), fetch_inactive, ZERO))
  if (words == 2)
    gather(wave, row(wave, to + 1), row(wave, from + 1), sources);
  EACH_IN(wave->active, lane)
    writing |= (ulong)((sources[lane] != ZERO || bound) && rows >> (lane >> 4) & banks >> (lane >> 2 & 3) & 1) << lane;
  set_active(wave, writing);
}

void permute_eights(Wave *wave, uint to, uint from, uint selectors, uint fetch_inactive) {
  GATHER(unless_inactive(wave, (lane & ~7) | (selectors >> 3 * (lane & 7) & 7), fetch_inactive, ZERO))
}

static uint in_row(Wave *wave, uint lane, uint low, uint high, uint other_row) {
  return ((lane & ~15) ^ other_row) | (*row(wave, lane & 8 ? high : low) >> 4 * (lane & 7) & 15);
}

void permute_rows(Wave *wave, uint to, uint from, uint low, uint high, uint other_row, uint fetch_inactive, uint bound) {
  GATHER(unless_inactive(wave, in_row(wave, lane, low, high, other_row), fetch_inactive, bound ? ZERO : UNCHANGED))
}

void swap_wave_halves(Wave *wave, uint to, uint from) { GATHER(width(wave) == 64 ? (int)lane ^ 32 : UNCHANGED) }

static uint swizzled(uint lane, uint pattern) {
  if (pattern & 0x8000)
    return (lane & ~3) | (pattern >> 2 * (lane & 3) & 3);
  return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
}

// An inactive lane gives 0, on which no source can count.
static void shuffle(Wave *wave, uint to, uint from, const uint *wanted, uint site) {
  GATHER(unless_inactive(wave, wanted[lane], false, ZERO))
  EACH_IN(wave->active, lane)
    if (sources[lane] == ZERO)
      doubt_inactive_lane(wave, row(wave, to) + lane, lane, wanted[lane], site);
}

void swizzle(Wave *wave, uint to, uint from, uint pattern, uint site) {
  Row wanted;
  EACH_LANE(lane) wanted[lane] = swizzled(lane, pattern);
  shuffle(wave, to, from, wanted, site);
}

// Each lane names another within its `span`, by a byte address. It pulls from that one, or else pushes to it.
void permute(Wave *wave, uint to, uint from, uint addresses, uint offset, uint span, uint pulls, uint site) {
  Row others;
  come_to(wave, site);
  if (wave->doubts)
    require_known(wave, row(wave, addresses), wave->active, 4 * span - 4, ADDRESSING);
  EACH_IN(wave->active, lane) others[lane] = (lane & -span) | (row(wave, addresses)[lane] + offset >> 2) % span;
  if (pulls)
    return shuffle(wave, to, from, others, site);
  int sources[MOST_LANES];
  EACH_LANE(lane) sources[lane] = ZERO;
  EACH_IN(wave->active, lane) sources[others[lane]] = lane;
  gather(wave, row(wave, to), row(wave, from), sources);
}
