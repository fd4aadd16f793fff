// The masks of control flow, and their stack. A lane is active, or waits for a pop, for its loop's end or for its exit.
#include "wave.h"

typedef struct {
  ulong active, broken, continued;
  uint elements;  // Of the hardware's stack, for this entry and those below.
  bool loop, has_branch;
} Entry;

// In the first row.
typedef struct {
  uint jumps;  // The answer of the last instruction that may jump.
  uint depth, capacity, loop_elements, cayman, overflow_message;
  ulong active, broken, continued;
  ulong predicate, next_active;  // Within an ALU clause.
  Entry *stack;
} Flow;

#define FLOW ((Flow *)wave->rows[0])

static void activate(Wave *wave, ulong lanes) {
  set_active(wave, FLOW->next_active = FLOW->active = lanes & ~FLOW->broken & ~FLOW->continued);
}

void start_flow(Wave *wave, uint stack, uint capacity, uint loop_elements, uint cayman, uint overflow_message) {
  *FLOW = (Flow){0, 0, capacity, loop_elements, cayman, overflow_message, .stack = (Entry *)row(wave, stack)};
  activate(wave, wave->present);
}

// Mesa's count: Cayman needs two elements more than are in use, and Evergreen one more while a branch is open.
static void push_entry(Wave *wave, bool loop) {
  Flow *flow = FLOW;
  Entry below = flow->depth ? flow->stack[flow->depth - 1] : (Entry){0};
  uint elements = below.elements + (loop ? flow->loop_elements : 1);
  bool has_branch = below.has_branch || !loop;
  if (elements + (flow->cayman ? 2 : has_branch) > flow->capacity)
    fail(wave, 0, flow->overflow_message);
  else
    flow->stack[flow->depth++] = (Entry){flow->active, flow->broken, flow->continued, elements, loop, has_branch};
}

void push(Wave *wave) { push_entry(wave, false); }

void pop(Wave *wave, uint count) {
  Flow *flow = FLOW;
  if (count > flow->depth)
    fail(wave, 0, flow->overflow_message);
  else if (count)
    activate(wave, flow->stack[flow->depth -= count].active);
}

void jump_if_none(Wave *wave, uint pops) {
  if ((FLOW->jumps = !FLOW->active))
    pop(wave, pops);
}

void otherwise(Wave *wave, uint pops) {
  if (FLOW->depth)
    activate(wave, FLOW->stack[FLOW->depth - 1].active & ~FLOW->active);
  jump_if_none(wave, pops);
}

void loop_start(Wave *wave, uint pops) {
  jump_if_none(wave, pops);
  if (!FLOW->jumps)
    push_entry(wave, true), FLOW->broken = FLOW->continued = 0;
}

void loop_end(Wave *wave, uint pops) {
  Flow *flow = FLOW;
  ulong going_on = flow->active | flow->continued;
  flow->continued = 0;
  if ((flow->jumps = going_on != 0)) {
    activate(wave, going_on);
  } else if (flow->depth) {
    Entry *loop = &flow->stack[flow->depth - 1];
    flow->broken = loop->broken, flow->continued = loop->continued;
    pop(wave, 1);
  }
}

// Once no lane has more to do in this trip, the branches within the loop are dropped, and the wave goes to its end.
static void leave_trip(Wave *wave) {
  Flow *flow = FLOW;
  uint depth = flow->depth;
  while (depth && !flow->stack[depth - 1].loop)
    depth--;
  activate(wave, 0);
  if ((flow->jumps = depth && !(flow->stack[depth - 1].active & ~flow->broken & ~flow->continued)))
    flow->depth = depth;
}

void loop_break(Wave *wave, uint pops) { FLOW->broken |= FLOW->active, leave_trip(wave); }
void loop_continue(Wave *wave, uint pops) { FLOW->continued |= FLOW->active, leave_trip(wave); }

// The predicate changes for the next group, and the active mask for the next clause.
void set_predicate(Wave *wave, uint truths, uint updates_predicate, uint updates_mask) {
  if (wave->doubts)
    require_known(wave, row(wave, truths), wave->active, ~0u, BRANCHING);
  ulong set = ballot(wave, row(wave, truths));
  if (updates_predicate)
    FLOW->predicate = (FLOW->predicate & ~wave->active) | set;
  if (updates_mask)
    FLOW->next_active = (FLOW->next_active & ~wave->active) | set;
}

void update_mask(Wave *wave) { activate(wave, FLOW->next_active); }

// As `Instruction.predicate` of decoding.py.
void use_predicate(Wave *wave, uint which) {
  set_active(wave, FLOW->active & (which == 3 ? FLOW->predicate : which == 2 ? ~FLOW->predicate : ~0UL));
}
