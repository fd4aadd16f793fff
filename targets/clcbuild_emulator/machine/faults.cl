// Keeps the one fault that a launch will report, and where it was.
#include "wave.h"

// A skipped barrier shows first as a race, and a race as a read of unwritten memory. So after those the launch goes
// on, for at most this many rounds, in case the deeper fault comes to light.
#define GRACE 256

void enter_call(Wave *wave, uint site) {
  EACH_IN(wave->active, lane)
    if (wave->depths[lane]++ < MOST_CALLERS)
      wave->callers[wave->depths[lane] - 1][lane] = site;
}

void leave_call(Wave *wave) { EACH_IN(wave->active, lane) wave->depths[lane] -= wave->depths[lane] != 0; }

static uint depth_of(const Wave *wave, uint lane) { return min(wave->depths[lane], MOST_CALLERS); }

uint placed_site(Wave *wave, uint lane, uint site) {
  for (uint depth = depth_of(wave, lane); depth && !(traits_of(wave, site) & IS_PLACED); depth--)
    if (traits_of(wave, wave->callers[depth - 1][lane]) & IS_PLACED)
      return wave->callers[depth - 1][lane];
  return site;
}

void find_whereabouts(Wave *wave, uint lane, Whereabouts *found) {
  found->site = wave->site, found->item = item_of(wave, lane), found->depth = depth_of(wave, lane);
  for (uint depth = 0; depth < found->depth; depth++)
    found->callers[depth] = wave->callers[depth][lane];
}

static bool is_symptom(Fault fault) { return fault == RACE || fault == UNWRITTEN; }

static bool in_one_region(const Launch *launch, ulong one, ulong other) {
  for (const Region *region = launch->regions; region < launch->regions + launch->region_count; region++)
    if (one - region->address < region->size)
      return other - region->address < region->size;
  return false;
}

static bool explains(const Launch *launch, Cause cause) {
  const Finding *earlier = &launch->finding;
  if (cause.fault == DIVERGENT_BARRIER)  // Unless it was garbage that led them apart.
    return earlier->use != BRANCHING;
  return cause.fault == RACE && earlier->cause.fault == UNWRITTEN &&
         in_one_region(launch, cause.address, earlier->cause.address);
}

void report_at(Launch *launch, const Whereabouts *noticed, Cause cause, Use use) {
  Finding *finding = &launch->finding;
  if (cause.fault == ENDLESS && use != ACCESSING)
    return end_probe(launch);
  if (launch->stopped || !checks(launch, cause.fault))
    return;
  if (finding->cause.fault && !explains(launch, cause)) {
    launch->stopped = cause.fault == REPORTED || cause.fault == ENDLESS;
    return;
  }
  finding->cause = cause, finding->noticed = *noticed, finding->use = use;
  finding->last_barrier = launch->group.last_barrier;
  for (uint axis = 0; axis < 3; axis++)
    finding->group[axis] = launch->group.id[axis];
  launch->stopped = !is_symptom(cause.fault), launch->grace = GRACE;
}

void report(Wave *wave, uint lane, Cause cause, Use use) {
  Whereabouts noticed;
  find_whereabouts(wave, lane, &noticed);
  report_at(wave->launch, &noticed, cause, use);
}

void fail(Wave *wave, uint lane, uint message) {
  report(wave, lane, cause_of(wave, lane, REPORTED, wave->site, message, false), ACCESSING);
}

void fail_with_message(Wave *wave, uint message) { fail(wave, first_active(wave), message); }
