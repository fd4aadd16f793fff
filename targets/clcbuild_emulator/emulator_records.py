"""The numbers and structs that the driver shares with the emulator's native code; see include/launch.h.

This and the other modules whose names start so go into packages, beside the driver.
"""

from __future__ import annotations

import ctypes
from ctypes import c_uint8, c_uint16, c_uint32, c_uint64
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

# Far from where systems put a process's memory, so that a caller may use host addresses for global memory.
PARAMETERS, FIRST_SEGMENT = 0x1000_0000_0000, 0x1100_0000_0000
#: Where flat addresses reach local and private memory.
LOCAL_APERTURE, PRIVATE_APERTURE = 1 << 48, 2 << 48
#: Where libclc/image/write.cl stores when a write is outside an image that has the trait `CHECKED`.
IMAGE_ALARM, CHECKED_IMAGE = -4096, 1 << 20

MOST_LANES, MOST_CALLERS = 64, 8
WAVE_HEADER_BYTES = 768 + 4 * MOST_LANES * MOST_CALLERS
HISTORY_BYTES_PER_WORD = 136
#: A launch of up to this many groups has them side by side, as a large GPU would. Each has a state of this size.
MOST_RESIDENT, GROUP_BYTES = 256, 256
KNOWLEDGE_BYTES, STINT_BYTES = 16, 8
#: From its low bits, a `Record` has its kind, its work-item, its site, and from bit 32 its time.
RECORD_ITEM_SHIFT, RECORD_SITE_SHIFT = 3, 13


class Erring(IntEnum):
    """Which way approximate instructions err. With `BELOW`, the waves of a group also run in reverse."""

    EXACT, ABOVE, BELOW, MIXED = range(4)


class Space(IntEnum):
    """A flat address may be in any of the others."""

    GLOBAL, LOCAL, PRIVATE, FLAT = range(4)


class Fault(IntEnum):
    """`REPORTED` is one of the messages that the translator wrote."""

    REPORTED, OUT_OF_BOUNDS, MISALIGNED, READ_ONLY, OUTSIDE_IMAGE = range(1, 6)
    RACE, UNWRITTEN, DIVERGENT_BARRIER, INACTIVE_LANE, ENDLESS = range(6, 11)


#: The checks that can be turned off, by the names that users give.
CHECKS = {
    "bounds": Fault.OUT_OF_BOUNDS,
    "alignment": Fault.MISALIGNED,
    "read-only": Fault.READ_ONLY,
    "images": Fault.OUTSIDE_IMAGE,
    "races": Fault.RACE,
    "unwritten": Fault.UNWRITTEN,
    "barriers": Fault.DIVERGENT_BARRIER,
    "shuffles": Fault.INACTIVE_LANE,
    "hangs": Fault.ENDLESS,
}


class Use(IntEnum):
    """What a work-item was doing when a fault was found. All but the first are uses of a value that is unknown."""

    ACCESSING, STORING, ADDRESSING, BRANCHING = range(4)


class Trait(IntFlag):
    """What the source says of a site, and its machine code does not."""

    IS_TRACED = 1
    """It has been matched with an instruction of the optimised program. Other sites only have a line."""
    IS_PLACED = 2
    """It has a line, and is not in a built-in function that is called."""
    IS_VOLATILE = 4
    IS_ATOMIC = 8
    """With `IS_VOLATILE` it is a *poll*: a volatile read of global memory that decides a branch."""
    IS_GROUP_SCOPED = 16
    """An atomic operation that is not meant for other groups."""
    ACQUIRES = 32
    """A poll or an atomic function of OpenCL 1, which has no way to say that it acquires."""
    IS_NARROW = 64
    """An atomic operation on a half, which the machine does on the word around it."""
    COPIES = 128
    """Part of the assignment of a whole struct."""
    KEEPS_PARTS = 256
    """A store that may write back parts of what was there."""
    COMMITS = 512
    """No early return comes after it."""
    SKIPS_GLOBAL = 1024
    SKIPS_LOCAL = 2048
    """A barrier whose flags leave out that memory."""
    SHUFFLES = 4096


class Hardware(NamedTuple):
    local_bytes: int
    most_items: int
    wave_size: int
    """Unless the target's settings choose the other."""


#: The KiB of shared memory that a group may ask for, from each of NVIDIA's compute capabilities on.
_SHARED_KIB = {50: 48, 70: 96, 75: 64, 80: 163, 86: 99, 87: 163, 88: 99, 90: 227, 120: 99}


def hardware(arch: str) -> Hardware:
    if arch.startswith("sm_"):
        capability = int(arch.removeprefix("sm_").rstrip("af"))
        return Hardware(_SHARED_KIB[max(first for first in _SHARED_KIB if first <= capability)] << 10, 1024, 32)
    if arch.startswith("gfx"):
        return Hardware((160 if arch == "gfx950" else 64) << 10, 1024, 64 if arch.startswith("gfx9") else 32)
    return Hardware(32640 if arch == "cayman" else 32768, 256, 32 if arch == "cedar" else 64)


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Cause(ctypes.Structure):
    _fields_ = (
        *_fields(c_uint64, "address other"),
        ("site", c_uint32),
        ("item", c_uint16),
        *_fields(c_uint8, "fault writes"),
    )


class Whereabouts(ctypes.Structure):
    _fields_ = (*_fields(c_uint32, "site item depth"), ("callers", c_uint32 * MOST_CALLERS))


class Finding(ctypes.Structure):
    _fields_ = (
        *(("cause", Cause), ("noticed", Whereabouts), ("use", c_uint32)),
        *(("group", c_uint32 * 3), ("last_barrier", c_uint32), ("values", c_uint32 * 4)),
    )


class Launch(ctypes.Structure):
    _fields_ = (
        *_fields(c_uint64, "regions objects sites constants waves spare_room set_aside stints releases"),
        *_fields(c_uint64, "wave_bytes most_stints"),
        *_fields(c_uint32, "region_count object_count private_bytes rows wave_size wave_count entry entry_site"),
        *_fields(c_uint32, "erring checks"),
        *_fields(c_uint32 * 3, "group_count local_size"),
        ("finding", Finding),
        ("stint_count", c_uint64),
        ("wants_room", c_uint32),
        ("rest", c_uint8 * (128 + GROUP_BYTES)),  # Room for the fields that only the native code uses.
    )


LAUNCH_BYTES = ctypes.sizeof(Launch)
#: The formats of a `Site`, a `Region` and an `Object`, for the struct module.
SITE, REGION, OBJECT = "<HHI", "<7Q8x", "<3QII"


def wave_bytes(rows: int, wave_size: int, private_bytes: int) -> int:
    """See `lay_out` in machine/scheduler.cl."""
    words = MOST_LANES * rows + wave_size * private_bytes // 4
    return padded(WAVE_HEADER_BYTES + words * (4 + 4 + ctypes.sizeof(Cause)))


def padded(size: int) -> int:
    return size + -size % 256
