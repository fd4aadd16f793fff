// Provides: get_max_sub_group_size __clc_read_lane __clc_scan_step __clc_meet_lanes __clc_ballot
// Provides: sub_group_all sub_group_any sub_group_shuffle
// The size is a constant of each kernel's own, and where it is 1 nothing of this remains. See sub_groups.py.
#include <sub_group/masks.h>

struct board {
  uint values[1024];
  Lanes ballots[512];
};

uint __clc_sub_group_size(void) __attribute__((const));
__local struct board *__clc_lanes_board(void) __attribute__((const));
// turns.py lets every other work-item that is on its way here arrive first.
void __clc_take_turns(void);

#define ALONE (__clc_sub_group_size() == 1)

CLC_OVERLOAD uint get_max_sub_group_size(void) { return __clc_sub_group_size(); }

void __clc_meet_lanes(void) {
  if (!ALONE) __clc_take_turns();
}

CLC_OVERLOAD uint sub_group_shuffle(uint value, uint lane) {
  if (ALONE) return value;
  uint me = get_local_linear_id(), low = __clc_sub_group_size() - 1;
  __clc_lanes_board()->values[me] = value;
  __clc_take_turns();
  value = __clc_lanes_board()->values[(me & ~low) | (lane & low)];
  __clc_take_turns();
  return value;
}

uint __clc_read_lane(uint value, uint lane) { return sub_group_shuffle(value, lane); }

uint __clc_scan_step(uint value, uint identity, uint step) {
  uint lane = get_sub_group_local_id(), below = sub_group_shuffle(value, lane - (1 << step));
  return lane >> step ? below : identity;
}

Lanes __clc_ballot(bool predicate) {
  if (ALONE) return predicate;
  __local Lanes *ballot = __clc_lanes_board()->ballots + get_sub_group_id();
  __clc_take_turns();
  *ballot = 0;
  __clc_take_turns();
  *ballot |= predicate ? THIS_LANE : 0;
  __clc_take_turns();
  return *ballot;
}

CLC_OVERLOAD int sub_group_all(int predicate) { return __clc_ballot(!predicate) == 0; }
CLC_OVERLOAD int sub_group_any(int predicate) { return __clc_ballot(predicate) != 0; }
