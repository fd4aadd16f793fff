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
  Knowledge *published;  // What the atomic writes to each word have made known.
} History;

INLINE History history_of(const Region *region) {
  ulong words = (region->size + 3) / 4;
  Record *start = region->history;
  _Static_assert(HISTORY_BYTES_PER_WORD == 15 * sizeof(Record) + sizeof(Knowledge), "emulator_records.py has the size");
  return (History){start, start + words, start + 3 * words, start + 7 * words, (Knowledge *)(start + 15 * words)};
}

static uint tick(Launch *launch) {
  if (launch->clock < ~1u)
    return ++launch->clock;
  launch->checks &= ~(1 << RACE);
  return launch->clock;
}

// What orders accesses.

// Another group starts to run, or goes on.
void start_stint(Launch *launch) {
  launch->stint_start = tick(launch);
  if (launch->stint_count == launch->most_stints)
    launch->checks &= ~(1 << RACE);
  if (checks(launch, RACE))
    launch->stints[launch->stint_count++] = (Stint){launch->stint_start, launch->group.number};
}

static void learn(Knowledge *own, const Knowledge *other, uint widest_reach) {
  for (uint reach = IN_GROUP; reach <= widest_reach; reach++)
    own->times[reach] = max(own->times[reach], other->times[reach]);
  own->channels |= other->channels;
}

static void learn_from(Wave *wave, const Wave *other) {
  learn(&wave->released, &other->released, IN_DEVICE);
  learn(&wave->seen, &other->seen, IN_DEVICE);
  learn(&wave->acquired, &other->acquired, IN_DEVICE);
}

void order_by_barrier(Launch *launch, uint traits) {
  uint now = launch->group.last_barrier = tick(launch);
  if (!(traits & SKIPS_GLOBAL))
    launch->group.barrier_times[GLOBAL] = now;
  if (!(traits & SKIPS_LOCAL))
    launch->group.barrier_times[LOCAL] = now;
  if (!launch->has_releases)
    return;
  Wave *first = wave_at(launch, 0);
  EACH_WAVE(launch, wave) learn_from(first, wave);
  EACH_WAVE(launch, wave) learn_from(wave, first);
}

static Knowledge *releases_of(const Launch *launch, ulong group) {
  return launch->releases + group * launch->wave_count;
}

// It publishes what the wave has done, and what it knows the rest of its group to have done.
static void release_to_device(Wave *wave, uint now) {
  Launch *launch = wave->launch;
  Knowledge *releases = releases_of(launch, launch->group.number);
  wave->released.times[IN_DEVICE] = now;
  EACH_WAVE(launch, other) {
    uint handed_over = min(other->released.times[IN_GROUP], wave->acquired.times[IN_GROUP]);
    uint until = other == wave ? now : max(launch->group.barrier_times[GLOBAL], handed_over);
    releases[other->index].times[IN_DEVICE] = max(releases[other->index].times[IN_DEVICE], until);
  }
}

// What a wave has acquired from other groups, it may hand to the rest of its own.
static void acquire(Wave *wave, uint reach) {
  learn(&wave->acquired, &wave->seen, reach);
  if (wave->seen.times[IN_GROUP])
    wave->acquired.times[IN_DEVICE] = max(wave->acquired.times[IN_DEVICE], wave->launch->group.handed_round);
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
  if (orderings & (ACQUIRES_FROM_GROUP | ACQUIRES_FROM_DEVICE))
    acquire(wave, orderings & ACQUIRES_FROM_DEVICE ? IN_DEVICE : IN_GROUP);
  if (orderings & (RELEASES_TO_GROUP | RELEASES_TO_DEVICE)) {
    wave->released.times[IN_GROUP] = now, launch->has_releases = true;
    Group *group = &launch->group;
    group->handed_round = max(group->handed_round, wave->acquired.times[IN_DEVICE]);
  }
  if (orderings & RELEASES_TO_DEVICE)
    release_to_device(wave, now);
}

// An atomic operation sees what has been published through its word, and if it writes, adds to that.
static void pass_through(Wave *wave, const Piece *piece, uint kind, uint traits) {
  Launch *launch = wave->launch;
  uint reach = traits & IS_GROUP_SCOPED ? IN_GROUP : IN_DEVICE;
  ulong used = 0;
  EACH_IN(piece->lanes, lane) {
    ulong word = piece->offsets[lane] / 4;
    Knowledge *published = &history_of(piece->region).published[word], news = wave->released;
    learn(&wave->seen, published, reach);
    if (traits & ACQUIRES)
      acquire(wave, IN_DEVICE);
    if (kind & WRITING && news.times[IN_GROUP]) {
      // A prime keeps apart the words of an array with a stride, and the first words of different arrays.
      ulong channel = 1UL << (word + 23 * (piece->region - launch->regions)) % 61;
      used |= channel, news.channels = channel | wave->acquired.channels;
      learn(published, &news, reach);
    }
  }
  // After a barrier, it publishes for the whole group.
  for (uint index = 0; used && index < launch->wave_count; index++)
    if (index == wave->index || launch->group.barriers_passed)
      releases_of(launch, launch->group.number)[index].channels |= used;
}

// Whether two accesses are ordered.

// What the tests for one piece have in common.
typedef struct {
  Wave *wave;
  Space space;
  uint since, barrier, stint_start;
  bool is_shared;
} Context;

INLINE Context context_of(Wave *wave, const Region *region) {
  const Launch *launch = wave->launch;
  Space space = region == launch->regions ? LOCAL : GLOBAL;
  // Other groups have other local memory.
  uint since = space == LOCAL ? 0 : launch->stint_start, barrier = max(launch->group.barrier_times[space], since);
  return (Context){wave, space, since, barrier, launch->stint_start, region->is_shared};
}

static ulong group_at(const Launch *launch, uint time) {
  ulong stint = launch->stint_count - 1;
  if (time < launch->stint_start) {
    stint = 0;
    for (ulong step = 1UL << 63 - __builtin_clzl(launch->stint_count); step; step /= 2)
      if (stint + step < launch->stint_count && launch->stints[stint + step].start <= time)
        stint += step;
  }
  return launch->stints[stint].group;
}

static __attribute__((noinline)) bool is_synchronized(Wave *wave, Space space, Record earlier, Record own) {
  Launch *launch = wave->launch;
  if (!checks(launch, RACE))  // The times have run out.
    return true;
  const Knowledge *acquired = &wave->acquired;
  uint time = time_of(earlier), index = item_in(earlier) / launch->wave_size;
  ulong group = group_at(launch, time);
  const Knowledge *published = &releases_of(launch, group)[index];
  bool is_released = time < published->times[IN_DEVICE], is_linked = acquired->channels & published->channels;
  if (group != launch->group.number)
    return is_linked && is_released && time < acquired->times[IN_DEVICE];
  if (time < launch->group.barrier_times[space] || item_in(earlier ^ own) == 0)  // It was in an earlier stint.
    return true;
  if (index == wave->index && (time < wave->met[space] || (earlier | own) & IN_LOCKSTEP))
    return true;
  if (space == GLOBAL && is_released && time < launch->group.last_barrier)  // A fence stood in for the barrier's flag.
    return true;
  return is_linked && time < min(acquired->times[IN_GROUP], wave_at(launch, index)->released.times[IN_GROUP]);
}

// Whether it is before everything that the group may still do.
INLINE bool is_settled(Context in, Record record) {
  return !record || time_of(record) - in.since < in.barrier - in.since;
}

INLINE bool is_own(Context in, Record earlier, Record own) {
  return item_in(earlier ^ own) == 0 && time_of(earlier) >= in.stint_start;
}

INLINE bool is_ordered(Context in, Record earlier, Record own) {
  return is_settled(in, earlier) || is_own(in, earlier, own) || is_synchronized(in.wave, in.space, earlier, own);
}

// Whether it reads atomically what the other wrote as a volatile flag.
INLINE bool polls(Record read, Record write) {
  return (read & (ATOMICALLY | WRITING)) == ATOMICALLY && write & IN_LOCKSTEP;
}

// Atomic operations race with each other only if one is not meant for the other's group.
INLINE bool may_race(Context in, Record earlier, Record own) {
  if (!((earlier | own) & WRITING))
    return false;
  return !(earlier & own & ATOMICALLY) ||
         (time_of(earlier) < in.since &&
          (traits_of(in.wave, site_of(earlier)) | traits_of(in.wave, site_of(own))) & IS_GROUP_SCOPED &&
          group_at(in.wave->launch, time_of(earlier)) != in.wave->launch->group.number);
}

// The lanes that have stored at a site, or at another with the same hash.
INLINE ulong *writers_at(Wave *wave, uint site) {
  return &wave->writers[site % (sizeof wave->writers / sizeof *wave->writers)];
}

// One of several that stored the same value may read it back.
INLINE bool may_read(Context in, Record write, Record own, uint lane) {
  return is_ordered(in, write, own) || (in.space == GLOBAL && polls(own, write)) ||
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
      if (!is_ordered(in, shared[index], own) && !(in.space == GLOBAL && polls(shared[index], own)))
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
    pass_through(wave, piece, kind, traits);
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
