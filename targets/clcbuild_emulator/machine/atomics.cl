// Atomic operations on memory. The lanes take turns, and each gets the value that it found.
#include "memory.h"
#include "operations.h"

static uint changed_bytes(ulong before, ulong after) {
  uint bytes = 0;
  for (uint byte = 0; byte < 8; byte++)
    bytes |= ((before ^ after) >> 8 * byte & 0xff ? 1 : 0) << byte;
  return bytes;
}

// Makes `piece` one word of a lane's access, of which `size` bytes start at `offset`.
static void cut(Piece *piece, uint lane, ulong offset, uint size, uint word) {
  piece->lanes = 1UL << lane, piece->offsets[lane] = offset + 4 * word, piece->size = min(size - 4 * word, 4);
}

// An operation on what is unknown leaves what is unknown, unless it replaces it.
static void follow_update(Wave *wave, __constant const Operation *operation, Operand *operands, Piece *piece, uint lane,
                          ulong offset, uint size, uint *out) {
  Cause found, cause;
  operands[0].cause = &found;
  for (uint word = 0; 4 * word < size; word++) {
    cut(piece, lane, offset, size, word);
    operands[0].unknown |= (ulong)unknown_in_memory(wave, piece, lane, &found) << 32 * word;
  }
  ulong unknown = unknown_result(operation, operands, &cause);
  for (uint word = 0; 4 * word < size; word++) {
    cut(piece, lane, offset, size, word);
    trust(wave, out + word * MOST_LANES, 1UL << lane);
    if ((uint)(operands[0].unknown >> 32 * word))
      give_doubt(wave, out + word * MOST_LANES + lane, operands[0].unknown >> 32 * word, found);
    store_doubt(wave, piece, lane, unknown >> 32 * word & bits_of_bytes(piece->size), &cause);
  }
}

static bool is_known(const Region *region, ulong offset, uint size) {
  for (uint byte = 0; region->known && byte < size; byte += 4)
    if (read_bytes(region->known + offset + byte, min(size, 4)) != bits_of_bytes(min(size, 4)))
      return false;
  return true;
}

void update(Wave *wave, __constant const Operation *operation, bool compares, uint *out, const uint **rows, Space space,
            const uint *low, int distance, uint site) {
  ulong addresses[MOST_LANES], bits[MOST_OPERANDS];
  uint width = operation->result_bytes, traits = traits_of(wave, site);
  // Compilers update a half through the word around it. The rest of that is no concern of this work-item's, and may be
  // unwritten or past the end of the array.
  bool is_narrow = traits & IS_NARROW || (compares && width == 4 && !(traits & IS_TRACED));
  Bounds bounds = {0};
  Piece piece;
  wave->last_read = site;
  EACH_IN(start_access(wave, wave->active, space, low, distance, width, site, true, addresses), lane) {
    ulong address = addresses[lane];
    if (!room_at(bounds, address))
      bounds = bounds_of(wave, address, site);
    uint size = min(room_at(bounds, address), width);
    if (size < (is_narrow ? 1 : width) || !bounds.writable) {
      refuse(wave, lane, size && !bounds.writable ? READ_ONLY : OUT_OF_BOUNDS, site, address + size % width, true);
      if (wave->launch->stopped)
        return;
      size = 0;
    }
    Region *region = piece.region = bounds.region;
    ulong offset = size ? offset_in(region, address, lane) : 0;
    uchar *host = size ? region->host + offset : 0;
    bits[0] = size == 8 ? *(ulong *)host : read_bytes(host, size) | (GARBAGE & ~bits_of_bytes(size) & bits_of_bytes(min(width, 4)));
    for (uint index = 1; index < operation->operand_count; index++)
      bits[index] = operation->wide_operands >> index & 1 ? wide(rows[index - 1], lane) : rows[index - 1][lane];
    ulong after = operation->compute(bits);
    uint bytes = is_narrow ? changed_bytes(bits[0], after) : (1 << size) - 1;
    piece.site = site;
    if (size && bytes >> size)
      refuse(wave, lane, OUT_OF_BOUNDS, site, address + size, true);

    if (size && !is_narrow && (wave->doubts || !is_known(region, offset, size))) {
      Operand operands[MOST_OPERANDS] = {{bits[0]}};
      for (uint index = 1; index < operation->operand_count; index++)
        read_operand(wave, rows[index - 1] + lane, operation->wide_operands >> index & 1, &operands[index]);
      follow_update(wave, operation, operands, &piece, lane, offset, size, out);
    } else {
      for (uint word = 0; 4 * word < width; word++)
        trust(wave, out + word * MOST_LANES, 1UL << lane);
      if (size && is_narrow && region->known)
        write_bytes(region->known + offset, ~0u, size);
    }

    for (uint word = 0; 4 * word < width; word++)
      out[word * MOST_LANES + lane] = bits[0] >> 32 * word;
    for (uint word = 0; 4 * word < size; word++) {
      cut(&piece, lane, offset, size, word);
      write_bytes(host + 4 * word, after >> 32 * word, piece.size);
      wave->launch->changed_memory |= !region->causes && after != bits[0];
      uint own = bytes >> 4 * word & (1 << piece.size) - 1;
      if (region->history && traits & IS_TRACED && own)
        note_accesses(wave, &piece, own, ATOMICALLY | (compares && after == bits[0] ? 0 : WRITING), 0);
    }
  }
}
