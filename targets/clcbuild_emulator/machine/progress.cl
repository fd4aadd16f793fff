// Finds the groups that will never end. One that is in a state in which it has been before can only go round again.
#include "wave.h"

// Between two looks at the state, in turns of `next_place`.
#define STEPS 32768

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

static ulong fingerprint(Launch *launch) {
  ulong hash = digest(0, launch->regions->host, launch->regions->size);
  EACH_WAVE(launch, wave) {
    hash = mixed(mixed(hash, wave->active), (ulong)wave->place << 2 | wave->waiting << 1 | wave->ended);
    if (!wave->ended)  // Its private memory follows its rows.
      hash = digest(hash, wave->rows, launch->rows * sizeof(Row) + (ulong)launch->private_bytes * launch->wave_size);
  }
  return hash;
}

// The others may only be waiting for it at a barrier.
static Wave *busiest(Launch *launch) {
  Wave *found = 0;
  EACH_WAVE(launch, wave)
    if (!wave->ended && (!found || (found->waiting && !wave->waiting)))
      found = wave;
  return found;
}

// Brent's method: the state is compared with one that is saved after each power of two.
void watch_progress(Launch *launch) {
  if (launch->steps < STEPS || !checks(launch, ENDLESS))
    return;
  launch->steps = 0;
  if (launch->changed_memory) {
    launch->changed_memory = launch->samples = 0;
    return;
  }
  ulong state = fingerprint(launch);
  Wave *wave = busiest(launch);
  if (wave && launch->samples && state == launch->fingerprint) {
    uint lane = first_active(wave);
    wave->site = wave->last_read ? wave->last_read : wave->site;
    report(wave, lane, cause_of(wave, lane, ENDLESS, wave->site, 0, false), ACCESSING);
  }
  launch->samples++;
  if (!(launch->samples & (launch->samples - 1))) {
    launch->fingerprint = state;
    EACH_WAVE(launch, each) each->last_read = 0;
  }
}
