// Runs the waves of a group in turn. machine/groups.cl says which group.
#include "wave.h"

// The translated code. It returns when `next_place` says so.
void run_wave(Wave *wave);

// A wave runs until a barrier, or for this many trips round its loops, so that it may wait for another wave.
#define TURNS 1024
// Then Python gets a chance to notice Ctrl-C.
#define SLICES 256

bool choose_group(Launch *launch);
void give_way(Launch *launch);
void pass_barrier(Launch *launch);
void watch_progress(Launch *launch);

// -1 sends the wave back to the scheduler.
int next_place(Wave *wave) {
  if (wave->waiting || wave->ended || wave->launch->stopped || !wave->turns_left)
    return -1;
  wave->turns_left--, wave->launch->group.steps++;
  return wave->place;
}

void end_wave(Wave *wave) { wave->ended = true; }
void yield(Wave *wave) { wave->turns_left = 0; }
void arrive_at_barrier(Wave *wave) { wave->arrivals++; }
// From its next `dispatch`, until every wave that has not ended has arrived as often.
void wait_at_barrier(Wave *wave) { wave->waiting = true; }

static void find_local_ids(Wave *wave, uint *out, uint axis) {
  const uint *size = wave->launch->local_size, first = item_of(wave, 0);
  uint id[3] = {first % size[0], first / size[0] % size[1], first / (size[0] * size[1])};
  spread(wave, out, GARBAGE);
  EACH_IN(wave->present, lane) {
    out[lane] = id[axis];
    if (++id[0] == size[0] && (id[0] = 0, ++id[1] == size[1]))
      id[1] = 0, id[2]++;
  }
}

// Fills every lane of a row.
void identify(Wave *wave, uint to, Identity what, uint axis) {
  const Launch *launch = wave->launch;
  uint *out = row(wave, to), value = 0;
  switch (what) {
  case LOCAL_ID: return find_local_ids(wave, out, axis);
  case LANE_ID:
    EACH_LANE(lane) out[lane] = lane;
    return trust(wave, out, ~0UL);
  case GROUP_ID: value = launch->group.id[axis]; break;
  case LOCAL_SIZE: value = launch->local_size[axis]; break;
  case GROUP_COUNT: value = launch->group_count[axis]; break;
  case WAVE_ID: value = wave->index; break;
  case LOCAL_BYTES: value = launch->regions->size; break;
  case PRESENT_LANES: value = wave->present >> 32 * axis; break;
  case ERRING: value = launch->erring; break;
  }
  spread(wave, out, value);
}

static void fill_words(void *memory, ulong bytes, uint value) {
  for (ulong word = 0; word < (bytes + 3) / 4; word++)
    ((uint *)memory)[word] = value;
}

// After its header a wave has its rows, its private memory, what is known of that, and the same for its rows; and then
// the causes for both. emulator_records.py has the total. Later groups find what earlier ones left in the registers.
static void lay_out(Launch *launch, Wave *wave, uint index) {
  ulong row_words = launch->rows * MOST_LANES, private_bytes = (ulong)launch->private_bytes * launch->wave_size;
  uchar *private_memory = (uchar *)wave->rows[launch->rows];
  uint items = launch->local_size[0] * launch->local_size[1] * launch->local_size[2];
  wave->launch = launch, wave->index = index;
  wave->present = ~0UL >> (64 - min(items - index * launch->wave_size, launch->wave_size));
  wave->unknown = (uint *)(private_memory + 2 * private_bytes), wave->causes = (Cause *)(wave->unknown + row_words);
  wave->private_memory = (Region){PRIVATE_APERTURE, launch->private_bytes, private_memory, true,
                                  .causes = wave->causes + row_words, .lane_bytes = launch->private_bytes};
  fill_words(wave->rows, 4 * row_words, GARBAGE);
}

static void start_wave(Launch *launch, Wave *wave) {
  fill_words(&wave->last_read, (uchar *)wave->mask - (uchar *)&wave->last_read, 0);
  wave->place = launch->entry, wave->site = launch->entry_site, wave->arrivals = 0;
  wave->waiting = wave->ended = wave->doubts = false, wave->private_memory.known = 0;
  wave->committed = traits_of(wave, launch->entry_site) & COMMITS ? wave->present : 0;
  set_active(wave, wave->present);
  fill_words(wave->private_memory.host, (ulong)launch->private_bytes * __builtin_popcountl(wave->present), GARBAGE);
}

// In the room that an earlier group has left, or a new one.
void start_waves(Launch *launch, bool has_old_causes) {
  Region *local_memory = launch->regions;
  fill_words(local_memory->host, local_memory->size, GARBAGE);
  fill_words(local_memory->known, local_memory->size, checks(launch, UNWRITTEN) ? 0 : ~0u);
  if (has_old_causes)
    fill_words(local_memory->causes, (local_memory->size + 3) / 4 * sizeof(Cause), 0);
  for (uint index = 0; index < launch->wave_count; index++) {
    Wave *wave = wave_at(launch, index);
    if (!wave->launch)
      lay_out(launch, wave, index);
    start_wave(launch, wave);
  }
}

// Gives each wave that can run a turn. Returns whether all had ended.
static bool run_round(Launch *launch) {
  uint passed = ~0u, waves = launch->wave_count;
  EACH_WAVE(launch, wave)
    if (!wave->ended)
      passed = min(passed, wave->arrivals);
  if (passed == ~0u)
    return true;
  if (passed > launch->group.barriers_passed)
    launch->group.barriers_passed = passed, pass_barrier(launch);
  for (uint turn = 0; turn < waves; turn++) {
    Wave *wave = wave_at(launch, launch->erring == BELOW ? waves - 1 - turn : turn);
    wave->waiting &= wave->arrivals > passed;
    wave->turns_left = TURNS;
    run_wave(wave);
  }
  watch_progress(launch);
  return false;
}

// Only unwritten global memory can be explained by a later group; see machine/faults.cl.
static bool has_waited_enough(Launch *launch, bool group_ended) {
  const Cause *cause = &launch->finding.cause;
  bool awaits_groups = cause->fault == UNWRITTEN && cause->address < LOCAL_APERTURE;
  return cause->fault && (!launch->grace-- || (group_ended && !awaits_groups));
}

static bool run_groups(Launch *launch) {
  for (uint slice = 0; slice < SLICES; slice++) {
    if (!launch->is_running && !choose_group(launch))
      return launch->wants_room;
    bool finished = run_round(launch);
    if (finished)
      launch->is_running = launch->is_room_taken = false;
    else
      give_way(launch);
    if (launch->stopped || has_waited_enough(launch, finished))
      return false;
  }
  return true;
}

// The calling thread may have been set to flush subnormals, or to round another way.
#ifdef __x86_64__
#define DEFAULT_MODES 0x1f80
#define get_modes __builtin_ia32_stmxcsr
#define set_modes __builtin_ia32_ldmxcsr
#else
#define DEFAULT_MODES 0
#define get_modes() __builtin_arm_rsr64("fpcr")
#define set_modes(modes) __builtin_arm_wsr64("fpcr", modes)
#endif

// Returns whether there is more to do.
int schedule(Launch *launch) {
  ulong modes = get_modes();
  set_modes(DEFAULT_MODES);
  bool more = run_groups(launch);
  set_modes(modes);
  return more;
}
