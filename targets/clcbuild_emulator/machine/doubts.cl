// Follows the bits that a kernel has no right to know: those of unwritten memory, of an inactive lane, and of a load
// that the compiler may have added. Copying them is no fault. Using them in a result, an address or a branch is.
#include "memory.h"
#include "operations.h"

void start_doubting(Wave *wave) {
  const Launch *launch = wave->launch;
  Region *own = &wave->private_memory;
  ulong private_bytes = (ulong)own->lane_bytes * launch->wave_size;
  own->known = own->host + private_bytes;
  for (ulong byte = 0; byte < private_bytes; byte++)
    own->known[byte] = 0xff;
  wave->doubts = true;
}

static void keep_doubts(Wave *wave) {
  if (wave->doubts)
    return;
  for (ulong index = 0; index < wave->launch->rows * MOST_LANES; index++)
    wave->unknown[index] = 0;
  start_doubting(wave);
}

// Registers.

void give_doubt(Wave *wave, uint *value, uint bits, Cause cause) {
  keep_doubts(wave);
  wave->unknown[value - wave->rows[0]] |= bits;
  *cause_in(wave, value) = cause;
}

void copy_doubt(Wave *wave, uint *to, const uint *from) {
  if ((wave->unknown[to - wave->rows[0]] = unknown_in(wave, from)))
    *cause_in(wave, to) = *cause_in(wave, from);
}

void inherit_doubt(Wave *wave, uint *to, const uint *from, uint read, uint spoilt) {
  if (unknown_in(wave, from) & read)
    give_doubt(wave, to, spoilt, *cause_in(wave, from));
}

// Compilers have uses of their own for such instructions, in which they know what an inactive lane gives.
void doubt_inactive_lane(Wave *wave, uint *value, uint lane, uint source, uint site) {
  if (traits_of(wave, site) & SHUFFLES && checks(wave->launch, INACTIVE_LANE))
    give_doubt(wave, value, ~0u, cause_of(wave, lane, INACTIVE_LANE, site, source, false));
}

ulong require_known(Wave *wave, const uint *values, ulong among, uint bits, Use use) {
  ulong doubted = 0;
  EACH_IN(among, lane)
    if (unknown_in(wave, values + lane) & bits) {
      report(wave, lane, *cause_in(wave, values + lane), use);
      doubted |= (ulong)wave->doubts << lane;  // The report may have ended a probe.
    }
  return doubted;
}

// For a value that a wave has one of.
void note_branch(Wave *wave, uint condition, uint site) {
  come_to(wave, site);
  if (wave->doubts)
    require_known(wave, row(wave, condition), 1UL << first_active(wave), ~0u, BRANCHING);
}

// Operations. They need no rules of their own: each is tried with other values in the unknown bits.

// As numbers of any type these are 0, 1, -1 or NaN, a large one of each sign, and the least integer, or near it.
static __constant const ulong TRIALS[] = {0, 1, ~0UL, 0x7b7b7b7b7b7b7b7b, 0xfbfbfbfbfbfbfbfb, 0x8080808080808080};
#define TRIAL_COUNT (sizeof TRIALS / sizeof *TRIALS)

// `varied` has a bit for each operand whose unknown bits become those of `trial`.
static ulong result_with(__constant const Operation *operation, const Operand *operands, uint varied, ulong trial) {
  ulong bits[MOST_OPERANDS];
  for (uint index = 0; index < operation->operand_count; index++) {
    ulong replaced = varied >> index & 1 ? operands[index].unknown : 0;
    bits[index] = (operands[index].bits & ~replaced) | (trial & replaced);
  }
  return operation->compute(bits);
}

static ulong differences(__constant const Operation *operation, const Operand *operands, uint varied, ulong actual) {
  ulong found = 0;
  for (uint index = 0; index < TRIAL_COUNT; index++)
    found |= result_with(operation, operands, varied, TRIALS[index]) ^ actual;
  return found;
}

ulong unknown_result(__constant const Operation *operation, const Operand *operands, Cause *cause) {
  uint doubted = 0;
  for (uint index = 0; index < operation->operand_count; index++)
    doubted |= (operands[index].unknown != 0) << index;
  if (!doubted)
    return 0;
  EACH_IN(doubted, index)
    if (operands[index].cause->fault == ENDLESS)  // A probe must miss no use.
      return *cause = *operands[index].cause, ~0UL;
  ulong actual = result_with(operation, operands, 0, 0), unknown = 0;
  EACH_IN(doubted, index) {
    ulong found = differences(operation, operands, 1 << index, actual);
    if ((index ^ 1) < operation->operand_count)  // A test for equality has one value that matters.
      found |= result_with(operation, operands, 1 << index, operands[index ^ 1].bits) ^ actual;
    if (found && !unknown)
      *cause = *operands[index].cause;
    unknown |= found;
  }
  if (!unknown)
    *cause = *operands[__builtin_ctz(doubted)].cause;
  return doubted & (doubted - 1) ? unknown | differences(operation, operands, doubted, actual) : unknown;
}

void read_operand(Wave *wave, const uint *value, bool is_wide, Operand *operand) {
  uint low = unknown_in(wave, value), high = is_wide ? unknown_in(wave, value + MOST_LANES) : 0;
  operand->bits = is_wide ? wide(value, 0) : *value;
  operand->unknown = low | (ulong)high << 32;
  operand->cause = cause_in(wave, low ? value : value + MOST_LANES);
}

static void follow(Wave *wave, __constant const Operation *operation, uint *out, const uint **rows, uint lane) {
  Operand operands[MOST_OPERANDS];
  Cause cause;
  for (uint index = 0; index < operation->operand_count; index++)
    read_operand(wave, rows[index] + lane, operation->wide_operands >> index & 1, &operands[index]);
  ulong unknown = unknown_result(operation, operands, &cause);
  for (uint word = 0; 4 * word < operation->result_bytes; word++) {
    uint *value = out + word * MOST_LANES + lane;
    if ((wave->unknown[value - wave->rows[0]] = unknown >> 32 * word))
      *cause_in(wave, value) = cause;
  }
}

static ulong doubted_lanes(Wave *wave, const uint *values) {
  ulong index = values - wave->rows[0];
  return index < wave->launch->rows * MOST_LANES ? ballot(wave, wave->unknown + index) : 0;
}

void follow_lanes(Wave *wave, __constant const Operation *operation, uint *out, const uint **rows) {
  ulong doubted = 0;
  for (uint index = 0; index < operation->operand_count; index++)
    for (uint word = 0; word <= (operation->wide_operands >> index & 1); word++)
      doubted |= doubted_lanes(wave, rows[index] + word * MOST_LANES);
  EACH_IN(doubted, lane) follow(wave, operation, out, rows, lane);
  for (uint word = 0; 4 * word < operation->result_bytes; word++)
    trust(wave, out + word * MOST_LANES, doubted_lanes(wave, out + word * MOST_LANES) & ~doubted);
}

void follow_first(Wave *wave, __constant const Operation *operation, uint *out, const uint **rows) {
  follow(wave, operation, out, rows, 0);
  for (uint *value = out; value < out + (operation->result_bytes > 4 ? 2 : 1) * MOST_LANES; value += MOST_LANES) {
    uint *unknown = wave->unknown + (value - wave->rows[0]), bits = *unknown;
    EACH_LANE(lane) unknown[lane] = bits;
    for (uint lane = 1; bits && lane < MOST_LANES; lane++)
      *cause_in(wave, value + lane) = *cause_in(wave, value);
  }
}

// Memory.

uint unknown_in_memory(Wave *wave, const Piece *piece, uint lane, Cause *cause) {
  const Region *region = piece->region;
  ulong offset = piece->offsets[lane];
  uint unknown = region->known ? ~read_bytes(region->known + offset, piece->size) & bits_of_bytes(piece->size) : 0;
  if (!unknown)
    return 0;
  uint byte = __builtin_ctz(unknown) / 8;
  const Cause *stored = region->causes ? &region->causes[(offset + byte) / 4] : 0;
  if (stored && stored->fault)
    *cause = *stored;
  else
    *cause = cause_of(wave, lane, UNWRITTEN, piece->site, address_in(piece, lane) + byte, false);
  return unknown;
}

// Whether unknown bits in global memory make a result, and are not a copy of padding or of the unused part of a struct.
static bool is_result(Wave *wave, const Piece *piece, ulong address, uint unknown) {
  const Launch *launch = wave->launch;
  for (const Object *object = launch->objects; object < launch->objects + launch->object_count; object++)
    if (address - object->address < object->size && object->needed) {
      bool is_needed = false;
      for (uint byte = 0; byte < piece->size; byte++)
        is_needed |= unknown >> 8 * byte & object->needed[(address + byte - object->address) % object->element_bytes];
      return is_needed;
    }
  return !(traits_of(wave, piece->site) & COPIES);
}

void store_doubt(Wave *wave, const Piece *piece, uint lane, uint unknown, const Cause *cause) {
  Region *region = piece->region;
  ulong offset = piece->offsets[lane], address = address_in(piece, lane);
  if (unknown && cause->fault == ENDLESS) {
    end_probe(wave->launch), unknown = 0;
  } else if (unknown && !is_global(region)) {
    keep_doubts(wave);
    for (ulong word = offset / 4; word <= (offset + piece->size - 1) / 4; word++)
      region->causes[word] = *cause;
    wave->launch->group.has_local_causes |= region == wave->launch->regions;
  } else if (unknown) {
    // Setting part of a vector or a bit field writes back the rest as it was found.
    bool is_put_back = traits_of(wave, piece->site) & KEEPS_PARTS && cause->fault == UNWRITTEN &&
                       cause->address - address < piece->size;
    if (!is_put_back && is_result(wave, piece, address, unknown))
      report(wave, lane, *cause, STORING);
  }
  if (region->known)
    write_bytes(region->known + offset, ~unknown, piece->size);
}
