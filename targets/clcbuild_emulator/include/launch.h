// The state of a launch. emulator_records.py has the same structs, and fills them.
#pragma once
#include "numbers.h"

#define MOST_LANES 64
// What registers and memory hold until they are written. As a float it is huge, and as an address unmapped.
#define GARBAGE 0xdeadbeefu

// A 32-bit register of every lane. A wider value is in successive rows, with its low word first.
typedef uint Row[MOST_LANES];

// An access as machine/races.cl remembers it: its time, its site, its work-item and its kind.
typedef ulong Record;

// An instruction that may fault. One that moves several words has a site for each, with successive numbers.
typedef struct {
  ushort traits;
  ushort doubtful;  // A bit for each byte that is read though the source may not ask for it.
  uint subject;     // The object that it means to reach. For a barrier or a call, its place in the source.
} Site;

// A fault, or what is wrong with a value that will be one if the kernel uses it.
typedef struct {
  ulong address;
  Record other;
  uint site;
  ushort item;
  uchar fault, writes;
} Cause;

// Where a work-item is.
typedef struct {
  uint site, item, depth, callers[MOST_CALLERS];
} Whereabouts;

typedef struct {
  Cause cause;
  Whereabouts noticed;
  uint use, group[3], last_barrier, values[4];
} Finding;

// Memory that a kernel may use, at a flat address.
typedef struct {
  ulong address, size;
  uchar *host;
  ulong writable;
  uchar *known;     // Its bits are set where those of `host` have been written. Null if all have.
  Cause *causes;    // For each word of local and private memory: why unknown bits were stored there.
  Record *history;  // Null if there can be no race.
  uint lane_bytes;  // From one lane's private memory to the next's.
  uint is_shared;   // Whether `history` has a read or an atomic operation.
} Region;

// An argument or a variable, within a region.
typedef struct {
  ulong address, size;
  const uchar *needed;  // For each byte of an element, 0 if it may be padding. Null if there is none.
  uint element_bytes, writable;
} Object;

// How far a release or an acquisition reaches.
enum { IN_GROUP, IN_DEVICE };

// Which releases are known of: those up to a time for each reach, that were published through some atomic words.
typedef struct {
  uint times[2];
  ulong channels;  // A bit for each of those words, by a hash of its address.
} Knowledge;

// A time for which one group runs.
typedef struct {
  uint start, group;
} Stint;

// The state of a group, apart from its *room*, which has its waves and its local memory.
typedef struct {
  uchar *room;  // While it is set aside.
  ulong number;
  uint id[3];
  uint tallies[4];      // For barriers that count votes.
  Whereabouts barrier;  // Of the first work-item to reach the barrier that the group is gathering at.
  uint barriers_passed, has_local_causes;
  uint polls;  // The atomic instructions on global memory in this stint that have left it as it was.
  uint last_barrier, barrier_times[2], handed_round;  // See machine/races.cl.
  ulong steps, samples, quiet_samples, fingerprint, places, probing, changes, stuck_until;  // See machine/progress.cl.
} Group;

_Static_assert(sizeof(Group) <= GROUP_BYTES, "emulator_records.py has the size");

typedef struct {
  Region *regions;  // Local memory comes first.
  const Object *objects;
  const Site *sites;
  Row *constants;
  uchar *waves;  // The start of the running group's room.
  uchar *spare_room;
  Group *set_aside;  // A ring of MOST_RESIDENT. Null if the groups must run one after another.
  Stint *stints;
  Knowledge *releases;  // For each wave of each group: its last release to the device, and where it has published.
  ulong wave_bytes, most_stints;
  uint region_count, object_count, private_bytes, rows, wave_size, wave_count, entry, entry_site, erring, checks;
  uint group_count[3], local_size[3];
  // The rest starts as zeros.
  Finding finding;
  ulong stint_count;
  uint wants_room, stopped, grace;
  uint next_id[3], all_started, is_running, is_room_taken, first_aside, aside_count;  // See machine/groups.cl.
  ulong started;
  ulong changes;  // How often global memory has been changed.
  uint clock, stint_start, has_releases;  // See machine/races.cl.
  Group group;
} Launch;

_Static_assert(sizeof(Launch) <= LAUNCH_BYTES, "emulator_records.py has the size");

// `Group.probing`: whether a copy of the registers has been taken, and whether those that then changed are in doubt.
enum { NOT_PROBING, COPIED, PROBING };

static inline bool checks(const Launch *launch, Fault fault) { return launch->checks >> fault & 1; }
