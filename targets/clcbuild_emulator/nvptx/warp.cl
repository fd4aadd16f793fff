// Which of a warp's lanes run. Each lane has a place of its own, and those at the earliest place run together.
// Every routine here that moves lanes leaves a label in `wave->place` for the `dispatch` that follows it.
#include "collectives.h"

void approach_barrier(Wave *wave, uint site);
void arrive_at_barrier(Wave *wave);
void wait_at_barrier(Wave *wave);
void fail_with_message(Wave *wave, uint message);

// A place is a label with a level above it. Each call lowers the level, so a callee runs before its caller goes on.
#define LEVEL (1u << 23)
#define TOP_LEVEL (255 * LEVEL)
#define NOWHERE (~0u)
// After this many looks at memory, lanes are taken to be spinning, and give way to the rest of their warp.
#define PATIENCE 256

typedef struct {
  uint places[32];  // Of the lanes that are not active.
  Meeting meeting;
  uint live, blocked, resting;
  uint level, rival;  // The active lanes' level, and the earliest place of any other that could run.
  uint polls, clock;
  uint independent, deepest, first_saved_row, saved_rows;
  uint never_comes, not_a_member, apart, too_deep;  // Messages.
} Warp;

_Static_assert(sizeof(Warp) <= 5 * sizeof(Row), "emitter.py leaves five rows for it");

#define WARP ((Warp *)wave->rows)

static inline void park(Wave *wave, uint parked, uint place) {
  EACH_OF_32(lane) WARP->places[lane] = parked >> lane & 1 ? place : WARP->places[lane];
}

static inline uint earliest(Wave *wave, uint among) {
  uint least = NOWHERE;
  EACH_OF_32(lane) least = __builtin_elementwise_min(least, among >> lane & 1 ? WARP->places[lane] : NOWHERE);
  return least;
}

static bool is_barrier(Kind kind) { return kind == barrier || kind == aligned_barrier; }

// Lanes at a barrier would go on if those at a shuffle or a vote did, so the latter are to blame.
static void fail_to_meet(Wave *wave) {
  Meeting *meeting = &WARP->meeting;
  uint waiting = WARP->live & ~holding(meeting->kinds, barrier) & ~holding(meeting->kinds, aligned_barrier);
  uint lane = __builtin_ctz(waiting ? waiting : WARP->live), site = wave->site = meeting->sites[lane];
  uint absent = meeting->members[lane] & WARP->live & ~holding(meeting->sites, site);
  if (traits_of(wave, site) & SHUFFLES && absent)
    report(wave, lane, cause_of(wave, lane, INACTIVE_LANE, site, __builtin_ctz(absent), false), ACCESSING);
  fail(wave, lane, WARP->never_comes);
}

// All live lanes have been parked.
static void choose(Wave *wave) {
  uint ready = WARP->live & ~WARP->blocked;
  if (!ready) {
    if (WARP->live)
      fail_to_meet(wave);
    wave->ended = true;
    return;
  }
  if (!(ready & ~WARP->resting))
    WARP->resting = 0;
  ready &= ~WARP->resting;
  uint place = earliest(wave, ready), chosen = ready & holding(WARP->places, place);
  WARP->rival = earliest(wave, ready & ~chosen), WARP->level = place & -LEVEL;
  wave->place = place % LEVEL;
  if (chosen != wave->active)
    set_active(wave, chosen);
}

// `independent` is whether the GPU schedules each lane on its own, as from sm_70 on.
void start_warp(Wave *wave, uint independent, uint deepest, uint first_saved_row, uint saved_rows, uint never_comes,
                uint not_a_member, uint apart, uint too_deep) {
  Warp *warp = WARP;
  warp->live = wave->present, warp->blocked = warp->resting = warp->polls = warp->clock = 0;
  warp->level = TOP_LEVEL, warp->rival = NOWHERE;
  warp->independent = independent, warp->deepest = deepest;
  warp->first_saved_row = first_saved_row, warp->saved_rows = saved_rows;
  warp->never_comes = never_comes, warp->not_a_member = not_a_member, warp->apart = apart, warp->too_deep = too_deep;
}

// Branches.

void go_to(Wave *wave, uint label) {
  wave->place = label;
  if (WARP->level + label >= WARP->rival)
    park(wave, wave->active, WARP->level + label), choose(wave);
}

void branch(Wave *wave, uint predicate, uint yes, uint no, uint site) {
  come_to(wave, site);
  if (wave->doubts)
    require_known(wave, row(wave, predicate), wave->active, ~0u, BRANCHING);
  uint taken = wave->active & ~holding(row(wave, predicate), 0);
  if (!taken || taken == wave->active)
    return go_to(wave, taken ? yes : no);
  park(wave, taken, WARP->level + yes), park(wave, wave->active & ~taken, WARP->level + no);
  choose(wave);
}

// One case of a branch or call with many targets. Its lanes stop being active, but `wave->mask` keeps them.
void send(Wave *wave, uint selector, uint value, uint label, uint calls) {
  if (wave->doubts)
    require_known(wave, row(wave, selector), wave->active, ~0u, BRANCHING);
  uint sent = wave->active & holding(row(wave, selector), value);
  park(wave, sent, WARP->level - calls * LEVEL + label);
  wave->active &= ~sent;
}

void finish_sending(Wave *wave, uint message) {
  if (wave->active)
    return fail_with_message(wave, message);
  choose(wave);
}

void note_poll(Wave *wave) {
  bool others_wait = WARP->independent && WARP->live & ~WARP->blocked & ~wave->active;
  WARP->polls = others_wait ? WARP->polls + 1 : 0;
  if (WARP->polls == PATIENCE)
    WARP->polls = 0, WARP->resting |= wave->active, WARP->rival = 0;
}

// Calls. The place to return to travels in `meeting.results`, which a lane that calls has no other use for.

static uint depth(Wave *wave) { return (TOP_LEVEL - WARP->level) / LEVEL; }

void finish_calling(Wave *wave, uint resume, uint message) {
  EACH_OF_32(lane) WARP->meeting.results[lane] = wave->mask[lane] ? WARP->level + resume : WARP->meeting.results[lane];
  if (depth(wave) + 1 >= WARP->deepest)
    return fail(wave, __builtin_ctz(holding(wave->mask, ~0u)), WARP->too_deep);
  finish_sending(wave, message);
}

void enter(Wave *wave, uint link) { copy_active(wave, row(wave, link), WARP->meeting.results); }

void leave(Wave *wave, uint link) {
  copy_active(wave, WARP->places, row(wave, link));
  choose(wave);
}

static uint *saved_row(Wave *wave, uint index) {
  return row(wave, WARP->first_saved_row + depth(wave) * WARP->saved_rows + index);
}

void save_rows(Wave *wave, uint first, uint count) {
  for (uint index = 0; index < count; index++)
    copy_active(wave, saved_row(wave, index), row(wave, first + index));
}

void restore_rows(Wave *wave, uint first, uint count) {
  for (uint index = 0; index < count; index++)
    copy_active(wave, row(wave, first + index), saved_row(wave, index));
}

// Meetings.

// Three tallies take turns, since a warp may reach the next barrier before another has read this one's.
static void reach_barrier(Wave *wave, uint lanes) {
  arrive_at_barrier(wave), wait_at_barrier(wave);
  wave->launch->group.tallies[wave->arrivals % 3] += __builtin_popcount(lanes & ~holding(WARP->meeting.a, 0));
  wave->launch->group.tallies[(wave->arrivals + 1) % 3] = 0;
}

// Completes each meeting whose members have all come or exited.
static void release(Wave *wave) {
  Meeting *meeting = &WARP->meeting;
  for (uint left = WARP->blocked; left;) {
    uint first = __builtin_ctz(left), kind = meeting->kinds[first], members = meeting->members[first];
    uint come = left & holding(meeting->kinds, kind) & holding(meeting->members, members);
    if (is_barrier(kind))
      come &= holding(meeting->b, meeting->b[first]);
    left &= ~come;
    if (members & WARP->live & ~come)
      continue;
    if (kind == aligned_barrier || !WARP->independent)
      EACH_IN(come & ~holding(WARP->places, WARP->places[first]), lane)
        if ((WARP->places[lane] ^ WARP->places[first]) % LEVEL)
          fail(wave, lane, WARP->apart);
    is_barrier(kind) ? reach_barrier(wave, come) : complete(wave, meeting, kind, come);
    WARP->blocked &= ~come;
  }
}

static void meet(Wave *wave, Kind kind, uint resume, uint members, uint a, uint b, uint c, uint site) {
  Meeting *meeting = &WARP->meeting;
  come_to(wave, site);
  if (is_barrier(kind))
    approach_barrier(wave, site), require_known(wave, row(wave, a), wave->doubts ? wave->active : 0, ~0u, BRANCHING);
  copy_active(wave, meeting->members, row(wave, members)), copy_active(wave, meeting->a, row(wave, a));
  copy_active(wave, meeting->b, row(wave, b)), copy_active(wave, meeting->c, row(wave, c));
  uint included = 0;
  EACH_OF_32(lane) {
    meeting->kinds[lane] = wave->mask[lane] ? kind : meeting->kinds[lane];
    meeting->sites[lane] = wave->mask[lane] ? site : meeting->sites[lane];
    included |= meeting->members[lane] & 1u << lane;
  }
  if (wave->active & ~included)
    return fail(wave, __builtin_ctz(wave->active & ~included), WARP->not_a_member);
  park(wave, wave->active, WARP->level + resume);
  WARP->blocked |= wave->active;
  release(wave), choose(wave);
}

#define MEET(kind)                                                                             \
  void meet_##kind(Wave *wave, uint resume, uint members, uint a, uint b, uint c, uint site) { \
    meet(wave, kind, resume, members, a, b, c, site);                                          \
  }
KINDS(MEET)

void exit_lanes(Wave *wave) {
  WARP->live &= ~wave->active;
  release(wave), choose(wave);
}

// These write scratch rows, so they need not spare the other lanes.

void collect(Wave *wave, uint to) {
  copy_active(wave, row(wave, to), WARP->meeting.results), copy_active(wave, row(wave, to + 1), WARP->meeting.flags);
}

void read_tally(Wave *wave, uint to) { spread(wave, row(wave, to), wave->launch->group.tallies[wave->arrivals % 3]); }
void read_active_lanes(Wave *wave, uint to) { spread(wave, row(wave, to), wave->active); }

void read_clock(Wave *wave, uint to) {
  spread(wave, row(wave, to), WARP->clock += 64);
  spread(wave, row(wave, to + 1), 0);
}

void fail_where(Wave *wave, uint condition, uint message) {
  EACH_IN(wave->active & ~holding(row(wave, condition), 0), lane) fail(wave, lane, message);
}
