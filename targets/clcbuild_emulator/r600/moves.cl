// Moves between rows and memory that the shared routines do not have.
#include "wave.h"

// To or from the register `base + index`, where register 0 is in the row `first` and each has four rows.
void move_indexed(Wave *wave, uint other, uint first, uint base, uint index, uint count, uint writes, uint message) {
  if (wave->doubts)
    require_known(wave, row(wave, index), wave->active, ~0u, ADDRESSING);
  EACH_IN(wave->active, lane) {
    uint number = base + row(wave, index)[lane];
    if (number >= count)
      return fail(wave, lane, message);
    uint *indexed = &row(wave, first + 4 * number)[lane], *value = &row(wave, other)[lane];
    copy_value(wave, writes ? indexed : value, writes ? value : indexed);
  }
}
