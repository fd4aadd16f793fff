// Provides: __clc_ballot sub_group_ballot sub_group_inverse_ballot sub_group_ballot_bit_extract
// Provides: sub_group_ballot_bit_count sub_group_ballot_inclusive_scan sub_group_ballot_exclusive_scan
// Provides: sub_group_ballot_find_lsb sub_group_ballot_find_msb get_sub_group_eq_mask get_sub_group_ge_mask
// Provides: get_sub_group_gt_mask get_sub_group_le_mask get_sub_group_lt_mask
#include <sub_group/masks.h>

Lanes __clc_ballot(bool predicate) {
  Lanes lanes = 0;
  for (uint each = 0; each < get_max_sub_group_size(); each++)
    lanes |= (Lanes)(sub_group_any(predicate && get_sub_group_local_id() == each) != 0) << each;
  return lanes;
}

static uint4 as_ballot(Lanes lanes) { return (uint4)(lanes, (ulong)lanes >> 32, 0, 0); }
static Lanes as_lanes(uint4 ballot) { return (ballot.x | (ulong)ballot.y << 32) & ALL_LANES; }

CLC_OVERLOAD uint4 sub_group_ballot(int predicate) { return as_ballot(__clc_ballot(predicate)); }
CLC_OVERLOAD int sub_group_inverse_ballot(uint4 value) { return as_lanes(value) >> get_sub_group_local_id() & 1; }
CLC_OVERLOAD int sub_group_ballot_bit_extract(uint4 value, uint lane) { return as_lanes(value) >> lane & 1; }

CLC_OVERLOAD uint sub_group_ballot_bit_count(uint4 value) { return __builtin_popcountg(as_lanes(value)); }

CLC_OVERLOAD uint sub_group_ballot_inclusive_scan(uint4 value) {
  return __builtin_popcountg(as_lanes(value) & LANES_UP_TO_THIS);
}

CLC_OVERLOAD uint sub_group_ballot_exclusive_scan(uint4 value) {
  return __builtin_popcountg(as_lanes(value) & LANES_BELOW);
}

// With no bit set any result will do, but the optimiser may not take that for an impossibility.
CLC_OVERLOAD uint sub_group_ballot_find_lsb(uint4 value) { return __builtin_ctzg(as_lanes(value), -1); }

CLC_OVERLOAD uint sub_group_ballot_find_msb(uint4 value) {
  return CLC_BITS(Lanes) - 1 - __builtin_clzg(as_lanes(value), CLC_BITS(Lanes));
}

CLC_OVERLOAD uint4 get_sub_group_eq_mask(void) { return as_ballot(THIS_LANE); }
CLC_OVERLOAD uint4 get_sub_group_lt_mask(void) { return as_ballot(LANES_BELOW); }
CLC_OVERLOAD uint4 get_sub_group_le_mask(void) { return as_ballot(LANES_UP_TO_THIS); }
CLC_OVERLOAD uint4 get_sub_group_gt_mask(void) { return as_ballot(ALL_LANES & ~LANES_UP_TO_THIS); }
CLC_OVERLOAD uint4 get_sub_group_ge_mask(void) { return as_ballot(ALL_LANES & ~LANES_BELOW); }
