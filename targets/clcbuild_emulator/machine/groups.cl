// Chooses the group that runs. Each runs to its end, unless it seems to wait for another. Then it is set aside, and
// the next one starts in a room of its own. When all have started, those that wait take turns.
#include "wave.h"

// A group that has looked at global memory so often is taken to be waiting. A wrong guess only changes the order.
#define PATIENCE 1024

void start_waves(Launch *launch, bool has_old_causes);
void start_stint(Launch *launch);
void order_by_barrier(Launch *launch, uint traits);
void report_hang(Launch *launch);

static Group *aside(Launch *launch, uint index) {
  return &launch->set_aside[(launch->first_aside + index) % MOST_RESIDENT];
}

// All rooms are laid out alike.
static void move_to(Launch *launch, uchar *room) {
#define MOVE(part) part = part ? (void *)(room + ((uchar *)part - launch->waves)) : 0
  Region *local_memory = launch->regions;
  MOVE(local_memory->host), MOVE(local_memory->known), MOVE(local_memory->causes), MOVE(local_memory->history);
  launch->waves = room;
}

static void start_next(Launch *launch) {
  uint *id = launch->next_id, axis = 0;
  bool has_old_causes = launch->group.has_local_causes;
  launch->group = (Group){.number = launch->started++, .id = {id[0], id[1], id[2]}, .changes = launch->changes};
  while (axis < 3 && ++id[axis] == launch->group_count[axis])
    id[axis++] = 0;
  launch->all_started = axis == 3;
  start_waves(launch, has_old_causes);
  start_stint(launch);
  order_by_barrier(launch, 0);
}

static void resume_oldest(Launch *launch) {
  launch->group = *aside(launch, 0);
  launch->first_aside++, launch->aside_count--;
  move_to(launch, launch->group.room);
  start_stint(launch);
}

// Returns false at the end of the launch, and when the driver must first give it a room.
bool choose_group(Launch *launch) {
  if (launch->all_started) {
    if (!launch->aside_count)
      return false;
    resume_oldest(launch);
  } else {
    if (launch->is_room_taken) {
      if ((launch->wants_room = !launch->spare_room))
        return false;
      move_to(launch, launch->spare_room), launch->spare_room = 0;
    }
    start_next(launch);
  }
  return launch->is_running = launch->is_room_taken = true;
}

static bool can_another_run(Launch *launch) {
  for (uint index = 0; index < launch->aside_count; index++)
    if (!is_stuck(launch, aside(launch, index)))
      return true;
  return launch->set_aside && !launch->all_started;
}

static void set_aside(Launch *launch) {
  launch->group.room = launch->waves, launch->group.polls = 0;
  *aside(launch, launch->aside_count++) = launch->group;
  launch->is_running = false;
}

// After a round in which the group has not ended.
void give_way(Launch *launch) {
  bool stuck = is_stuck(launch, &launch->group);
  if ((stuck || launch->group.polls >= PATIENCE) && can_another_run(launch)) {
    set_aside(launch);
  } else if (stuck) {
    if (launch->aside_count)  // The one that has waited longest is shown.
      set_aside(launch), resume_oldest(launch);
    report_hang(launch);
  }
}
