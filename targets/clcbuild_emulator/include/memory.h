// What loads, stores and atomic operations share.
#pragma once
#include "wave.h"

// The addresses that an access may have: those of its object, or else of its region.
typedef struct {
  Region *region;  // Null where there is no memory.
  ulong address, size;
  bool writable;
} Bounds;

// Up to a word of an access, for the lanes that are within the same bounds.
typedef struct {
  Region *region;
  ulong lanes;
  uint site, size;
  ulong offsets[MOST_LANES];  // In the region.
} Piece;

// What an access does, as a `Record` has it.
enum { WRITING = 1, ATOMICALLY = 2, IN_LOCKSTEP = 4 };

static inline bool is_global(const Region *region) { return !region->causes; }
static inline uint bits_of_bytes(uint count) { return (1UL << 8 * count) - 1; }

static inline uint read_bytes(const uchar *from, uint size) {
  uint value = 0;
  if (size == 4)
    __builtin_memcpy(&value, from, 4);
  else
    for (uint byte = 0; byte < size && byte < 3; byte++)
      value |= from[byte] << 8 * byte;
  return value;
}

static inline void write_bytes(uchar *to, uint value, uint size) {
  if (size == 4)
    __builtin_memcpy(to, &value, 4);
  else
    for (uint byte = 0; byte < size && byte < 3; byte++)
      to[byte] = value >> 8 * byte;
}

// `site` is where the instruction says that `address` is. It is believed within the region that the address is in.
static inline Bounds bounds_of(Wave *wave, ulong address, uint site) {
  const Launch *launch = wave->launch;
  Region *region = &wave->private_memory;
  for (uint index = 0; address - region->address >= region->size; region = &launch->regions[index++])
    if (index == launch->region_count)
      return (Bounds){0};
  const Object *object = &launch->objects[launch->sites[site].subject];
  if (object->address - region->address <= region->size && checks(launch, OUT_OF_BOUNDS))
    return (Bounds){region, object->address, object->size, object->writable && region->writable};
  return (Bounds){region, region->address, region->size, region->writable};
}

static inline ulong room_at(Bounds bounds, ulong address) {
  return address - bounds.address < bounds.size ? bounds.size - (address - bounds.address) : 0;
}

static inline ulong offset_in(const Region *region, ulong address, uint lane) {
  return address - region->address + lane * region->lane_bytes;
}

static inline ulong address_in(const Piece *piece, uint lane) {
  return piece->region->address + piece->offsets[lane] - lane * piece->region->lane_bytes;
}

// In machine/memory.cl. Finds each lane's flat address, and returns the lanes that may go on.
ulong start_access(Wave *wave, ulong lanes, Space space, const uint *low, int offset, uint alignment, uint site,
                   bool writes, ulong *addresses);
void refuse(Wave *wave, uint lane, Fault fault, uint site, ulong address, bool writes);

// In machine/doubts.cl. The first returns the unknown bits of a lane's piece, and sets `cause` if there are any.
uint unknown_in_memory(Wave *wave, const Piece *piece, uint lane, Cause *cause);
void store_doubt(Wave *wave, const Piece *piece, uint lane, uint unknown, const Cause *cause);

// In machine/races.cl. `bytes` has a bit for each of the piece's, and `changed` one for each lane that changed memory.
void note_accesses(Wave *wave, const Piece *piece, uint bytes, uint kind, ulong changed);
// The write that a read of one byte would race with, or 0. The read is not remembered.
Record racing_write(Wave *wave, const Piece *piece, uint lane, uint byte);

// In machine/barriers.cl.
void commit(Wave *wave, ulong lanes);
