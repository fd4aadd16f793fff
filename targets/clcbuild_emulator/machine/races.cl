// Finds data races. docs/internals/checker.md says what is remembered, and why that is enough.
//
// The launch has one clock, which ticks whenever anything is ordered. Each word of memory has a record of its last
// plain write, and two of the reads and atomic operations since. A word that is accessed in parts has them by the byte.
#include "memory.h"

#define INLINE static inline __attribute__((always_inline))
// In place of a word's write, when its bytes have records of their own.
#define IN_BYTES (~0UL)
// A write's record is never atomic, so there this bit says that several work-items stored the same value.
#define AGREED ATOMICALLY

INLINE uint time_of(Record record) { return record >> 32; }
INLINE uint site_of(Record record) { return (uint)record >> RECORD_SITE_SHIFT; }
INLINE uint item_in(Record record) { return record >> RECORD_ITEM_SHIFT & 1023; }

// A region's history has these parts, so that memory is taken only for those that are used.
typedef struct {
  Record *writes, *shared, *byte_writes, *byte_shared;
  uint (*releases)[2];  // The latest time that an atomic write to the word has published.
} History;

INLINE History history_of(const Region *region) {
  ulong words = (region->size + 3) / 4;
  Record *start = region->history;
  _Static_assert(HISTORY_BYTES_PER_WORD == 16 * sizeof(Record), "emulator_records.py has the size");
  return (History){start, start + words, start + 3 * words, start + 7 * words, (uint(*)[2])(start + 15 * words)};
}

static uint tick(Launch *launch) {
  if (launch->clock < ~1u)
    return ++launch->clock;
  launch->checks &= ~(1 << RACE);
  return launch->clock;
}

// What orders accesses.

void order_by_start(Launch *launch) {
  uint now = launch->group_start = launch->last_barrier = tick(launch);
  launch->barrier_times[GLOBAL] = launch->barrier_times[LOCAL] = now;
  if (checks(launch, RACE))
    launch->group_starts[launch->group_number] = now;
}

static void raise_to(uint *times, const uint *least) {
  for (uint reach = IN_GROUP; reach <= IN_DEVICE; reach++)
    times[reach] = max(times[reach], least[reach]);
}

static void learn_from(Wave *wave, const Wave *other) {
  raise_to(wave->released, other->released);
  raise_to(wave->seen, other->seen);
  raise_to(wave->acquired, other->acquired);
}

void order_by_barrier(Launch *launch, uint traits) {
  uint now = launch->last_barrier = tick(launch);
  if (!(traits & SKIPS_GLOBAL))
    launch->barrier_times[GLOBAL] = now;
  if (!(traits & SKIPS_LOCAL))
    launch->barrier_times[LOCAL] = now;
  if (!launch->has_releases)
    return;
  Wave *first = wave_at(launch, 0);
  EACH_WAVE(launch, wave) learn_from(first, wave);
  EACH_WAVE(launch, wave) learn_from(wave, first);
}

// It publishes what the wave has done, and what it knows the rest of its group to have done.
static void release_to_device(Wave *wave, uint now) {
  Launch *launch = wave->launch;
  uint *releases = launch->releases + launch->group_number * launch->wave_count;
  wave->released[IN_DEVICE] = now;
  EACH_WAVE(launch, other) {
    uint handed_over = min(other->released[IN_GROUP], wave->acquired[IN_GROUP]);
    uint until = other == wave ? now : max(launch->barrier_times[GLOBAL], handed_over);
    releases[other->index] = max(releases[other->index], until);
  }
}

// The fences and sub-group barriers that the source has before the wave's next access.
void synchronize(Wave *wave, Ordering orderings) {
  Launch *launch = wave->launch;
  uint now = tick(launch);
  if (!checks(launch, RACE))
    return;
  if (orderings & MEETS_IN_GLOBAL)
    wave->met[GLOBAL] = now;
  if (orderings & MEETS_IN_LOCAL)
    wave->met[LOCAL] = now;
  if (orderings & ACQUIRES_FROM_DEVICE)
    raise_to(wave->acquired, wave->seen);
  if (orderings & ACQUIRES_FROM_GROUP)
    wave->acquired[IN_GROUP] = max(wave->acquired[IN_GROUP], wave->seen[IN_GROUP]);
  if (orderings & (RELEASES_TO_GROUP | RELEASES_TO_DEVICE))
    wave->released[IN_GROUP] = now, launch->has_releases = true;
  if (orderings & RELEASES_TO_DEVICE)
    release_to_device(wave, now);
}

static void pass_through(Wave *wave, uint *published, uint kind, uint traits) {
  for (uint reach = IN_GROUP; reach <= (traits & IS_GROUP_SCOPED ? IN_GROUP : IN_DEVICE); reach++) {
    wave->seen[reach] = max(wave->seen[reach], published[reach]);
    if (kind & WRITING)
      published[reach] = max(published[reach], wave->released[reach]);
  }
  if (traits & ACQUIRES)
    raise_to(wave->acquired, wave->seen);
}

// Whether two accesses are ordered.

// What the tests for one piece have in common.
typedef struct {
  Wave *wave;
  Space space;
  uint since, barrier, group_start;
  bool is_shared;
} Context;

INLINE Context context_of(Wave *wave, const Region *region) {
  const Launch *launch = wave->launch;
  Space space = region == launch->regions ? LOCAL : GLOBAL;
  // Earlier groups had other local memory.
  uint since = space == LOCAL ? 0 : launch->group_start;
  return (Context){wave, space, since, launch->barrier_times[space], launch->group_start, region->is_shared};
}

static ulong group_at(const Launch *launch, uint time) {
  ulong group = 0;
  for (ulong step = 1UL << 32; step; step /= 2)
    if (group + step <= launch->group_number && launch->group_starts[group + step] <= time)
      group += step;
  return group;
}

static __attribute__((noinline)) bool is_synchronized(Wave *wave, Space space, Record earlier, Record own) {
  Launch *launch = wave->launch;
  uint time = time_of(earlier), index = item_in(earlier) / launch->wave_size;
  if (time < launch->group_start)
    return time < wave->acquired[IN_DEVICE] &&
           time < launch->releases[group_at(launch, time) * launch->wave_count + index];
  if (index == wave->index && (time < wave->met[space] || (earlier | own) & IN_LOCKSTEP))
    return true;
  return time < wave->acquired[IN_GROUP] && time < wave_at(launch, index)->released[IN_GROUP];
}

// Whether it is before everything that the group may still do.
INLINE bool is_settled(Context in, Record record) {
  return !record || time_of(record) - in.since < in.barrier - in.since;
}

INLINE bool is_own(Context in, Record earlier, Record own) {
  return item_in(earlier ^ own) == 0 && time_of(earlier) >= in.group_start;
}

INLINE bool is_ordered(Context in, Record earlier, Record own) {
  return is_settled(in, earlier) || is_own(in, earlier, own) || is_synchronized(in.wave, in.space, earlier, own);
}

// Atomic operations race with each other only if one is not meant for the other's group.
INLINE bool may_race(Context in, Record earlier, Record own) {
  if (!((earlier | own) & WRITING))
    return false;
  return !(earlier & own & ATOMICALLY) ||
         (time_of(earlier) < in.since &&
          (traits_of(in.wave, site_of(earlier)) | traits_of(in.wave, site_of(own))) & IS_GROUP_SCOPED);
}

// The lanes that have stored at a site, or at another with the same hash.
INLINE ulong *writers_at(Wave *wave, uint site) {
  return &wave->writers[site % (sizeof wave->writers / sizeof *wave->writers)];
}

// One of several that stored the same value may read it back.
INLINE bool may_read(Context in, Record write, Record own, uint lane) {
  return is_ordered(in, write, own) ||
         (write & AGREED && !(own & WRITING) && *writers_at(in.wave, site_of(write)) >> lane & 1);
}

// These two return the access that the new one races with, or 0.

INLINE Record note_shared(Context in, Record *write, Record *shared, Record own, uint lane) {
  if (!may_read(in, *write, own, lane))
    return *write;
  if ((shared[0] | shared[1] | own) & WRITING)
    for (uint index = 0; index < 2; index++)
      if (shared[index] && may_race(in, shared[index], own) && !is_ordered(in, shared[index], own))
        return shared[index];
  // The two are of different work-items, so whichever writes next, one is another's.
  shared[!(is_settled(in, shared[0]) || is_own(in, shared[0], own))] = own;
  return 0;
}

INLINE Record note_write(Context in, Record *write, Record *shared, Record own, bool changes) {
  if (!is_settled(in, *write)) {
    bool is_concurrent = !is_ordered(in, *write, own);
    if (is_concurrent && changes)
      return *write;
    if (!changes && (is_concurrent || *write & AGREED))
      return *write = own | AGREED, 0;
  }
  for (uint index = 0; in.is_shared && index < 2; index++)
    if (shared[index]) {
      if (!is_ordered(in, shared[index], own))
        return shared[index];
      shared[index] = 0;
    }
  return *write = own, 0;
}

INLINE Record note(Context in, Record *write, Record *shared, Record own, bool is_plain_write, uint lane,
                   bool changes) {
  return is_plain_write ? note_write(in, write, shared, own, changes) : note_shared(in, write, shared, own, lane);
}

static void split(const Region *region, ulong word) {
  History history = history_of(region);
  for (ulong byte = 4 * word; byte < 4 * word + 4; byte++) {
    history.byte_writes[byte] = history.writes[word];
    for (uint index = 0; region->is_shared && index < 2; index++)
      history.byte_shared[2 * byte + index] = history.shared[2 * word + index];
  }
  history.writes[word] = IN_BYTES;
}

static void report_race(Wave *wave, const Piece *piece, uint lane, uint byte, Record other, Record own) {
  Cause cause = cause_of(wave, lane, RACE, piece->site, address_in(piece, lane) + byte, own & WRITING);
  cause.other = other;
  report(wave, lane, cause, ACCESSING);
}

static __attribute__((noinline)) void note_bytes(Wave *wave, const Piece *piece, uint lane, uint bytes, Record own,
                                                 bool changes) {
  History history = history_of(piece->region);
  Context in = context_of(wave, piece->region);
  bool is_plain_write = (own & (WRITING | ATOMICALLY)) == WRITING;
  EACH_IN(bytes, byte) {
    ulong at = piece->offsets[lane] + byte;
    if (history.writes[at / 4] != IN_BYTES)
      split(piece->region, at / 4);
    Record other = note(in, &history.byte_writes[at], &history.byte_shared[2 * at], own, is_plain_write, lane, changes);
    if (other)
      return report_race(wave, piece, lane, byte, other, own);
  }
}

INLINE void note_lanes(Wave *wave, const Piece *piece, uint bytes, Record first, bool is_plain_write, ulong changed) {
  History history = history_of(piece->region);
  Context in = context_of(wave, piece->region);
  EACH_IN(piece->lanes, lane) {
    ulong offset = piece->offsets[lane], word = offset / 4;
    Record own = first + (lane << RECORD_ITEM_SHIFT), other;
    bool changes = changed >> lane & 1;
    if (bytes != 15 || offset % 4 || history.writes[word] == IN_BYTES)
      note_bytes(wave, piece, lane, bytes, own, changes);
    else if ((other = note(in, &history.writes[word], &history.shared[2 * word], own, is_plain_write, lane, changes)))
      report_race(wave, piece, lane, 0, other, own);
  }
}

static Record record_of(Wave *wave, uint lane, uint site, uint kind) {
  return (ulong)wave->launch->clock << 32 | site << RECORD_SITE_SHIFT | item_of(wave, lane) << RECORD_ITEM_SHIFT | kind;
}

void note_accesses(Wave *wave, const Piece *piece, uint bytes, uint kind, ulong changed) {
  uint traits = traits_of(wave, piece->site);
  uint site = traits & IS_PLACED ? piece->site : placed_site(wave, __builtin_ctzl(piece->lanes), piece->site);
  Record first = record_of(wave, 0, site, kind);
  if ((kind & (WRITING | ATOMICALLY)) == WRITING) {
    *writers_at(wave, site) |= piece->lanes;
    return note_lanes(wave, piece, bytes, first, true, changed);
  }
  piece->region->is_shared = true;
  note_lanes(wave, piece, bytes, first, false, 0);
  if (kind & ATOMICALLY && wave->launch->has_releases)
    EACH_IN(piece->lanes, lane)
      pass_through(wave, history_of(piece->region).releases[piece->offsets[lane] / 4], kind, traits);
}

Record racing_write(Wave *wave, const Piece *piece, uint lane, uint byte) {
  History history = history_of(piece->region);
  Context in = context_of(wave, piece->region);
  ulong at = piece->offsets[lane] + byte;
  bool is_split = history.writes[at / 4] == IN_BYTES;
  const Record *shared = is_split ? &history.byte_shared[2 * at] : &history.shared[at / 4 * 2];
  Record write = is_split ? history.byte_writes[at] : history.writes[at / 4], copies[2] = {shared[0], shared[1]};
  uint kind = traits_of(wave, piece->site) & IS_VOLATILE ? IN_LOCKSTEP : 0;
  return note_shared(in, &write, copies, record_of(wave, lane, piece->site, kind), lane);
}
