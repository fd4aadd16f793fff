// Finds the groups that will never end. One that is in a state in which it has been before can only go round again.
//
// A wait that counts its trips is never in the same state. So now and then a *probe* puts the registers that change in
// doubt, and leaves them out of the state. It ends if a branch, an address or a store depends on them.
#include "wave.h"

// Between two looks at the state, in turns of `next_place`.
#define STEPS 32768
// Probes start after this many looks with no change to global memory, and then after each power of two.
#define FIRST_PROBE 8

static ulong mixed(ulong hash, ulong value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

// `bytes` is rounded up to whole steps, for which the driver leaves room.
static ulong digest(ulong hash, const void *memory, ulong bytes) {
  ulong parts[4] = {hash, 1, 2, 3};
  for (const ulong *words = memory; (const uchar *)words < (const uchar *)memory + bytes; words += 4)
    for (uint part = 0; part < 4; part++)
      parts[part] = mixed(parts[part], words[part]);
  return mixed(mixed(mixed(parts[0], parts[1]), parts[2]), parts[3]);
}

static ulong digest_places(Launch *launch) {
  ulong hash = 0;
  EACH_WAVE(launch, wave)
    hash = mixed(mixed(hash, wave->active), (ulong)wave->place << 2 | wave->waiting << 1 | wave->ended);
  return hash;
}

static ulong digest_rows(ulong hash, Wave *wave) {
  for (uint number = 0; number < wave->launch->rows; number++) {
    __attribute__((aligned(8))) Row known;
    const uint *unknown = wave->unknown + number * MOST_LANES;
    for (uint lane = 0; lane < MOST_LANES; lane++)
      known[lane] = wave->rows[number][lane] | (wave->launch->group.probing == PROBING ? unknown[lane] : 0);
    hash = digest(hash, known, sizeof known);
  }
  return hash;
}

static ulong fingerprint(Launch *launch) {
  ulong hash = digest(digest_places(launch), launch->regions->host, launch->regions->size);
  ulong private_bytes = (ulong)launch->private_bytes * launch->wave_size;
  EACH_WAVE(launch, wave)
    if (!wave->ended)
      hash = digest(digest_rows(hash, wave), wave->private_memory.host, private_bytes);
  return hash;
}

void end_probe(Launch *launch) {
  if (launch->group.probing == PROBING) {
    EACH_WAVE(launch, wave) wave->doubts = false, wave->private_memory.known = 0;
    launch->group.samples = 0;
  }
  launch->group.probing = NOT_PROBING;
}

// The copy is kept in `unknown`, so there is no probe while a wave has doubts of its own.
static void advance_probe(Launch *launch, bool starts) {
  ulong words = launch->rows * MOST_LANES;
  if (starts)
    end_probe(launch);
  EACH_WAVE(launch, wave)
    if (wave->doubts)
      return;
  if (starts) {
    launch->group.probing = COPIED, launch->group.places = digest_places(launch);
    EACH_WAVE(launch, wave)
      for (ulong index = 0; index < words; index++)
        wave->unknown[index] = row(wave, 0)[index];
  } else if (launch->group.probing == COPIED && launch->group.places == digest_places(launch)) {
    launch->group.probing = PROBING, launch->group.samples = 0;
    EACH_WAVE(launch, wave) {
      start_doubting(wave);
      for (ulong index = 0; index < words; index++)
        if ((wave->unknown[index] = -(wave->unknown[index] != row(wave, 0)[index])))
          wave->causes[index].fault = ENDLESS;
    }
  }
}

// The others may only be waiting for it at a barrier.
static Wave *busiest(Launch *launch) {
  Wave *found = 0;
  EACH_WAVE(launch, wave)
    if (!wave->ended && (!found || (found->waiting && !wave->waiting)))
      found = wave;
  return found;
}

void report_hang(Launch *launch) {
  Wave *wave = busiest(launch);
  uint lane = first_active(wave);
  wave->site = wave->last_read ? wave->last_read : wave->site;
  report(wave, lane, cause_of(wave, lane, ENDLESS, wave->site, 0, false), ACCESSING);
}

// Brent's method: the state is compared with one that is saved after each power of two.
void watch_progress(Launch *launch) {
  Group *group = &launch->group;
  if (group->steps < STEPS || !checks(launch, ENDLESS) || is_stuck(launch, group))
    return;
  group->steps = 0;
  if (group->changes != launch->changes) {
    group->changes = launch->changes, group->samples = group->quiet_samples = 0;
    return end_probe(launch);
  }
  group->quiet_samples++;
  advance_probe(launch, group->quiet_samples >= FIRST_PROBE && __builtin_popcountl(group->quiet_samples) == 1);
  ulong state = fingerprint(launch);
  if (group->samples && state == group->fingerprint && busiest(launch)) {
    group->stuck_until = launch->changes + 1;
  } else if (__builtin_popcountl(++group->samples) == 1) {
    group->fingerprint = state;
    EACH_WAVE(launch, wave) wave->last_read = 0;
  }
}
