// Every load and store of every instruction set. An access is made a word at a time, since each may be another's in
// the source.
#include "memory.h"

#define INLINE static inline __attribute__((always_inline))

void refuse(Wave *wave, uint lane, Fault fault, uint site, ulong address, bool writes) {
  report(wave, lane, cause_of(wave, lane, fault, site, address, writes), ACCESSING);
}

ulong start_access(Wave *wave, ulong wanted, Space space, const uint *low, int offset, uint alignment, uint site,
                   bool writes, ulong *addresses) {
  bool is_wide = space == GLOBAL || space == FLAT;
  ulong aperture = space == LOCAL ? LOCAL_APERTURE : PRIVATE_APERTURE;
  uint low_bits = 0;
  come_to(wave, site);
  if (is_wide)
    EACH_LANE(lane) addresses[lane] = wide(low, lane) + offset;
  else
    EACH_LANE(lane) addresses[lane] = aperture + (low[lane] + offset);
  for (uint word = 0; wave->doubts && word <= is_wide; word++)
    wanted &= ~require_known(wave, low + word * MOST_LANES, wanted, ~0u, ADDRESSING);
  EACH_LANE(lane) low_bits |= (low[lane] + offset) & wave->mask[lane];
  if (low_bits & (alignment - 1))
    EACH_IN(wanted, lane)
      if (addresses[lane] & (alignment - 1))
        refuse(wave, lane, MISALIGNED, site, addresses[lane], writes);
  return wave->launch->stopped ? 0 : wanted;
}

static uint kind_of(uint traits) {
  return (traits & IS_ATOMIC ? ATOMICALLY : 0) | (traits & IS_VOLATILE ? IN_LOCKSTEP : 0);
}

// Loading.

static void find_unknown_values(Wave *wave, const Piece *piece, uint *values) {
  Cause cause;
  EACH_IN(piece->lanes, lane) {
    uint unknown = unknown_in_memory(wave, piece, lane, &cause);
    if (unknown)
      give_doubt(wave, values + lane, unknown, cause);
  }
}

// A read that the compiler may have added is in a race only if its value is used.
static void find_doubtful_races(Wave *wave, const Piece *piece, uint *values, uint bytes) {
  EACH_IN(piece->lanes, lane) EACH_IN(bytes, byte) {
    Record write = racing_write(wave, piece, lane, byte);
    if (write) {
      Cause cause = cause_of(wave, lane, RACE, piece->site, address_in(piece, lane), false);
      cause.other = write;
      give_doubt(wave, values + lane, 0xffu << 8 * byte, cause);
    }
  }
}

INLINE void load_piece(Wave *wave, const Piece *piece, uint *values, uint size) {
  const Region *region = piece->region;
  const uchar *host = region->host, *known = region->known;
  Site site = wave->launch->sites[piece->site];
  EACH_IN(piece->lanes, lane) values[lane] = read_bytes(host + piece->offsets[lane], size);
  wave->launch->group.polls += site.traits & IS_ATOMIC && is_global(region);
  if (site.traits & IS_NARROW)  // It only guesses what the atomic operation after it will find.
    return;
  uint all_known = bits_of_bytes(size), bytes = (1 << size) - 1;
  if (known)
    EACH_IN(piece->lanes, lane) all_known &= read_bytes(known + piece->offsets[lane], size);
  if (all_known != bits_of_bytes(size))
    find_unknown_values(wave, piece, values);
  if (!region->history || !(site.traits & IS_TRACED))
    return;
  if (bytes & ~site.doubtful)
    note_accesses(wave, piece, bytes & ~site.doubtful, kind_of(site.traits), 0);
  if (bytes & site.doubtful)
    find_doubtful_races(wave, piece, values, bytes & site.doubtful);
}

// Compilers widen loads, so bytes past the end that the source may not ask for are a fault only if they are used.
static void load_across_end(Wave *wave, Piece *piece, uint lane, ulong address, Bounds bounds, uint *values) {
  Site site = wave->launch->sites[piece->site];
  uint room = room_at(bounds, address), outside = bits_of_bytes(piece->size) & ~bits_of_bytes(room);
  bool is_asked_for = ((1 << piece->size) - 1) >> room << room & ~site.doubtful;
  values[lane] = 0;
  if (room) {
    piece->lanes = 1UL << lane, piece->offsets[lane] = offset_in(bounds.region, address, lane), piece->size = room;
    load_piece(wave, piece, values, room);
  }
  values[lane] |= GARBAGE & outside;
  if (site.traits & IS_NARROW)
    return;
  if (is_asked_for)
    refuse(wave, lane, OUT_OF_BOUNDS, piece->site, address + room, false);
  else if (checks(wave->launch, OUT_OF_BOUNDS))
    give_doubt(wave, values + lane, outside, cause_of(wave, lane, OUT_OF_BOUNDS, piece->site, address + room, false));
}

// Storing.

INLINE void store_piece(Wave *wave, const Piece *piece, const uint *values, uint size) {
  const Region *region = piece->region;
  uchar *host = region->host, *known = region->known;
  uint traits = traits_of(wave, piece->site), bits = bits_of_bytes(size);
  ulong changed = 0;
  EACH_IN(piece->lanes, lane) {
    changed |= (ulong)(read_bytes(host + piece->offsets[lane], size) != (values[lane] & bits)) << lane;
    write_bytes(host + piece->offsets[lane], values[lane], size);
  }
  wave->launch->changes += changed && is_global(region);
  if (traits & COMMITS)
    commit(wave, piece->lanes);
  if (wave->doubts)
    EACH_IN(piece->lanes, lane)
      store_doubt(wave, piece, lane, unknown_in(wave, values + lane) & bits, cause_in(wave, values + lane));
  else if (known)
    EACH_IN(piece->lanes, lane) write_bytes(known + piece->offsets[lane], ~0u, size);
  // OpenCL 1 has no atomic store, so it sets a flag with a fence and a volatile one.
  bool is_flag = traits & IS_VOLATILE && wave->released.times[IN_DEVICE] && is_global(region);
  if (region->history && traits & IS_TRACED)
    note_accesses(wave, piece, (1 << size) - 1, WRITING | kind_of(traits) | (is_flag ? ATOMICALLY : 0), changed);
}

// libclc/image/write.cl stores the coordinates and the image's address here, when the driver asks it to.
static void refuse_pixel(Wave *wave, uint lane, uint site, const uint *values) {
  Launch *launch = wave->launch;
  for (uint word = 0; word < 4 && !launch->finding.cause.fault; word++)
    launch->finding.values[word] = values[word * MOST_LANES + lane];
  refuse(wave, lane, OUTSIDE_IMAGE, site, 0, true);
}

// Both.

INLINE void move_word(Wave *wave, ulong lanes, const ulong *addresses, uint word, uint *values, uint site, uint size,
                      bool writes) {
  Piece piece;
  while (lanes && !wave->launch->stopped) {
    uint first = __builtin_ctzl(lanes);
    ulong address = addresses[first] + 4 * word;
    Bounds bounds = bounds_of(wave, address, site);
    ulong room = room_at(bounds, address);
    piece.region = bounds.region, piece.site = site, piece.size = size;
    if (room < size || (writes && !bounds.writable)) {
      if (!writes)
        load_across_end(wave, &piece, first, address, bounds, values);
      else if ((int)address == IMAGE_ALARM && !bounds.region)
        refuse_pixel(wave, first, site, values);
      else
        refuse(wave, first, room < size ? OUT_OF_BOUNDS : READ_ONLY, site, address + (room < size ? room : 0), true);
      lanes &= lanes - 1;
      continue;
    }
    ulong start = bounds.address - 4 * word, last = bounds.size - size, base = bounds.region->address - 4 * word;
    ulong lane_bytes = bounds.region->lane_bytes, outside = 0;
    EACH_LANE(lane) {
      outside |= (ulong)(addresses[lane] - start > last) << lane;
      piece.offsets[lane] = addresses[lane] - base + (ulong)(uint)lane * (uint)lane_bytes;
    }
    piece.lanes = lanes & ~outside, lanes &= outside;
    writes ? store_piece(wave, &piece, values, size) : load_piece(wave, &piece, values, size);
  }
}

// `size` is 1, 2, or a multiple of 4 up to 64. Each word has a row, and a smaller value is extended with zeros.
INLINE void move(Wave *wave, ulong lanes, Space space, uint *values, uint low, int offset, uint size, uint alignment,
                 uint site, bool writes) {
  ulong addresses[MOST_LANES];
  lanes = start_access(wave, lanes, space, row(wave, low), offset, alignment, site, writes, addresses);
  for (uint word = 0; 4 * word < size; word++, values += MOST_LANES) {
    if (!writes)
      trust(wave, values, lanes);
    if (size < 4)
      move_word(wave, lanes, addresses, 0, values, site, size, writes);
    else
      move_word(wave, lanes, addresses, word, values, site + word, 4, writes);
  }
}

static __attribute__((noinline)) void load_lanes(Wave *wave, ulong lanes, uint to, Space space, uint addresses,
                                                 int offset, uint size, uint alignment, uint site) {
  move(wave, lanes, space, row(wave, to), addresses, offset, size, alignment, site, false);
}

void load(Wave *wave, uint to, Space space, uint addresses, int offset, uint size, uint alignment, uint site) {
  wave->last_read = space == PRIVATE ? wave->last_read : site;
  load_lanes(wave, wave->active, to, space, addresses, offset, size, alignment, site);
}

// From an address that every lane has, active or not. Two lanes read, which is enough to race with any write.
void load_first(Wave *wave, uint to, Space space, uint addresses, int offset, uint size, uint alignment, uint site) {
  uint first = first_active(wave), last = 63 - __builtin_clzg(wave->active, 63);
  ulong lanes = 1UL << first | (traits_of(wave, site) & IS_TRACED ? 1UL << last : 0);
  load_lanes(wave, lanes, to, space, addresses, offset, size, alignment, wave->active ? site : 0);
  for (uint word = 0; 4 * word < size; word++)
    spread_copy(wave, row(wave, to + word), row(wave, to + word) + first);
}

void store(Wave *wave, uint from, Space space, uint addresses, int offset, uint size, uint alignment, uint site) {
  move(wave, wave->active, space, row(wave, from), addresses, offset, size, alignment, site, true);
}

// The bytes of a word that a mask has. The others may lie past the end of an array.
void store_masked(Wave *wave, uint from, uint masks, uint low, uint scratch, uint site) {
  ulong addresses[MOST_LANES];
  ulong lanes = start_access(wave, wave->active, GLOBAL, row(wave, low), 0, 4, site, true, addresses);
  uint *bytes = row(wave, scratch);
  for (uint byte = 0; byte < 4; byte++) {
    ulong chosen = 0;
    trust(wave, bytes, lanes);
    EACH_IN(lanes, lane) {
      const uint *value = row(wave, from) + lane;
      chosen |= (ulong)(row(wave, masks)[lane] >> 8 * byte & 1) << lane;
      bytes[lane] = *value >> 8 * byte;
      if (unknown_in(wave, value))
        give_doubt(wave, bytes + lane, unknown_in(wave, value) >> 8 * byte, *cause_in(wave, value));
    }
    move_word(wave, chosen, addresses, 0, bytes, site, 1, true);
    EACH_IN(lanes, lane) addresses[lane]++;
  }
}
