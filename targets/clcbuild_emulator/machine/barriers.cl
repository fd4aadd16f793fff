// Finds the barriers that only part of a group reaches.
//
// Machine code does not show whether a work-item that misses one has returned. So it is excused, unless it is
// *committed*: it has come to a point from which the source has no early return. tracing/returns.py finds those.
#include "wave.h"

void order_by_barrier(Launch *launch, uint traits);

// `site` is where the item is instead, or 0.
static void blame(Wave *wave, ulong lanes, const Whereabouts *barrier, uint site) {
  Cause cause = {.site = site, .item = item_of(wave, __builtin_ctzl(lanes)), .fault = DIVERGENT_BARRIER};
  report_at(wave->launch, barrier, cause, ACCESSING);
}

void commit(Wave *wave, ulong lanes) {
  wave->committed |= lanes;
  if (wave->missed & lanes)
    blame(wave, wave->missed & lanes, &wave->missed_barrier, 0);
}

// The active lanes come to a barrier.
void approach_barrier(Wave *wave, uint site) {
  Launch *launch = wave->launch;
  uint placed = placed_site(wave, first_active(wave), site), gathering = launch->group.barrier.site;
  come_to(wave, site);
  if (!wave->active || !(traits_of(wave, placed) & IS_TRACED))
    return;
  if (wave->missed & wave->active)
    blame(wave, wave->missed & wave->active, &wave->missed_barrier, placed);
  if (!gathering)
    find_whereabouts(wave, first_active(wave), &launch->group.barrier), launch->group.barrier.site = placed;
  else if (launch->sites[gathering].subject != launch->sites[placed].subject)
    blame(wave, wave->active, &launch->group.barrier, placed);
  wave->arrived |= wave->active;
}

// Every wave has arrived or ended.
void pass_barrier(Launch *launch) {
  EACH_WAVE(launch, wave) {
    ulong missing = launch->group.barrier.site ? wave->present & ~wave->arrived & ~wave->missed : 0;
    if (missing)
      wave->missed |= missing, wave->missed_barrier = launch->group.barrier;
    if (missing & wave->committed)
      blame(wave, missing & wave->committed, &launch->group.barrier, 0);
    wave->arrived = 0;
  }
  order_by_barrier(launch, launch->sites[launch->group.barrier.site].traits);
  launch->group.barrier.site = 0;
}
