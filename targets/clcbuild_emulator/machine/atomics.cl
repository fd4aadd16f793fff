// Atomic operations on memory. The lanes take turns, and each gets the value that it found.
#include "memory.h"
#include "operations.h"

static uint changed_bytes(ulong before, ulong after) {
  uint bytes = 0;
  for (uint byte = 0; byte < 8; byte++)
    bytes |= ((before ^ after) >> 8 * byte & 0xff ? 1 : 0) << byte;
  return bytes;
}

// One instruction, and the lane whose turn it is.
typedef struct {
  __constant const Operation *operation;
  const uint **rows;
  uint *out;
  // Compilers update a half through the word around it. The rest of that is no concern of this work-item's, and may be
  // unwritten or past the end of the array.
  bool is_narrow, compares;
  uint lane, size;  // The bytes that are within bounds.
  ulong offset;     // In the piece's region.
  Piece piece;
} Update;

#define EACH_WORD(bytes, word) for (uint word = 0; 4 * word < (bytes); word++)

static Piece *word_of(Update *update, uint word) {
  Piece *piece = &update->piece;
  piece->lanes = 1UL << update->lane, piece->size = min(update->size - 4 * word, 4);
  piece->offsets[update->lane] = update->offset + 4 * word;
  return piece;
}

static bool is_known(const Update *update) {
  const uchar *known = update->piece.region->known;
  uint size = min(update->size, 4);
  EACH_WORD(known ? update->size : 0, word)
    if (read_bytes(known + update->offset + 4 * word, size) != bits_of_bytes(size))
      return false;
  return true;
}

// An operation on what is unknown leaves what is unknown, unless it replaces it.
static void follow_doubts(Wave *wave, Update *update, ulong before) {
  __constant const Operation *operation = update->operation;
  uint lane = update->lane;
  Cause found, cause;
  Operand operands[MOST_OPERANDS] = {{before, 0, &found}};
  for (uint index = 1; index < operation->operand_count; index++)
    read_operand(wave, update->rows[index - 1] + lane, operation->wide_operands >> index & 1, &operands[index]);
  EACH_WORD(update->size, word)
    operands[0].unknown |= (ulong)unknown_in_memory(wave, word_of(update, word), lane, &found) << 32 * word;
  ulong unknown = unknown_result(operation, operands, &cause);
  EACH_WORD(update->size, word) {
    uint *out = update->out + word * MOST_LANES, unknown_before = operands[0].unknown >> 32 * word;
    Piece *piece = word_of(update, word);
    trust(wave, out, 1UL << lane);
    if (unknown_before)
      give_doubt(wave, out + lane, unknown_before, found);
    store_doubt(wave, piece, lane, unknown >> 32 * word & bits_of_bytes(piece->size), &cause);
  }
}

// Returns what the lane found.
static ulong update_lane(Wave *wave, Update *update) {
  __constant const Operation *operation = update->operation;
  Region *region = update->piece.region;
  uint lane = update->lane, size = update->size, site = update->piece.site;
  uchar *host = region->host + update->offset;
  ulong bits[MOST_OPERANDS] = {size == 8 ? *(ulong *)host : read_bytes(host, size)};
  if (size < operation->result_bytes)
    bits[0] |= GARBAGE & ~bits_of_bytes(size);
  for (uint index = 1; index < operation->operand_count; index++) {
    const uint *values = update->rows[index - 1];
    bits[index] = operation->wide_operands >> index & 1 ? wide(values, lane) : values[lane];
  }
  ulong before = bits[0], after = operation->compute(bits);
  uint bytes = update->is_narrow ? changed_bytes(before, after) : (1 << size) - 1;
  if (bytes >> size)
    refuse(wave, lane, OUT_OF_BOUNDS, site, address_in(word_of(update, 0), lane) + size, true);

  if (!update->is_narrow && (wave->doubts || !is_known(update))) {
    follow_doubts(wave, update, before);
  } else if (update->is_narrow) {
    trust(wave, update->out, 1UL << lane);
    if (region->known)
      write_bytes(region->known + update->offset, ~0u, size);
  }

  uint kind = ATOMICALLY | (update->compares && after == before ? 0 : WRITING);
  wave->launch->changes += after != before && is_global(region);
  EACH_WORD(size, word) {
    Piece *piece = word_of(update, word);
    uint own = bytes >> 4 * word & (1 << piece->size) - 1;
    write_bytes(host + 4 * word, after >> 32 * word, piece->size);
    if (region->history && traits_of(wave, site) & IS_TRACED && own)
      note_accesses(wave, piece, own, kind, 0);
  }
  return before;
}

void update(Wave *wave, __constant const Operation *operation, bool compares, uint *out, const uint **rows, Space space,
            const uint *low, int offset, uint site) {
  ulong addresses[MOST_LANES], changes = wave->launch->changes;
  uint width = operation->result_bytes, traits = traits_of(wave, site);
  Bounds bounds = {0};
  Update turn;
  turn.operation = operation, turn.rows = rows, turn.out = out, turn.compares = compares, turn.piece.site = site;
  turn.is_narrow = traits & IS_NARROW || (compares && width == 4 && !(traits & IS_TRACED));
  wave->last_read = site;
  EACH_IN(start_access(wave, wave->active, space, low, offset, width, site, true, addresses), lane) {
    ulong address = addresses[lane], found = (ulong)GARBAGE << 32 | GARBAGE;
    if (!room_at(bounds, address))
      bounds = bounds_of(wave, address, site);
    turn.lane = lane, turn.size = min(room_at(bounds, address), width);
    if (turn.size < (turn.is_narrow ? 1 : width)) {
      refuse(wave, lane, OUT_OF_BOUNDS, site, address + turn.size, true);
    } else if (!bounds.writable) {
      refuse(wave, lane, READ_ONLY, site, address, true);
    } else {
      turn.piece.region = bounds.region, turn.offset = offset_in(bounds.region, address, lane);
      found = update_lane(wave, &turn);
    }
    if (wave->launch->stopped)
      return;
    EACH_WORD(width, word) out[word * MOST_LANES + lane] = found >> 32 * word;
  }
  wave->launch->group.polls += changes == wave->launch->changes && bounds.region && is_global(bounds.region);
}
