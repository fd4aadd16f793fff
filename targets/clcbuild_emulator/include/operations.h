// Functions of one lane's values, as the routines that serve them all see them.
#pragma once
#include "wave.h"
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

#define MOST_OPERANDS 8

typedef struct {
  ulong (*compute)(const ulong *operands);
  uint result_bytes, operand_count;
  uint wide_operands;  // A bit for each that takes two rows.
} Operation;

// An operand's bits, and those of them that are unknown.
typedef struct {
  ulong bits, unknown;
  const Cause *cause;
} Operand;

// In machine/doubts.cl.
void read_operand(Wave *wave, const uint *value, bool is_wide, Operand *operand);
// The bits of the result that depend on unknown ones. If there are any, `cause` is set.
ulong unknown_result(__constant const Operation *operation, const Operand *operands, Cause *cause);
// These find what is unknown of a result, before it is written.
void follow_lanes(Wave *wave, __constant const Operation *operation, uint *out, const uint **rows);
void follow_first(Wave *wave, __constant const Operation *operation, uint *out, const uint **rows);

// In machine/atomics.cl. `rows` are the operands after the first, which is in memory, and which `out` gets.
void update(Wave *wave, __constant const Operation *operation, bool compares, uint *out, const uint **rows, Space space,
            const uint *addresses, int offset, uint site);
