"""The numbers that translators and the routines in OpenCL C agree on. `definitions` gives them to the latter."""

from collections.abc import Iterator
from enum import IntEnum, IntFlag

from clcbuild_emulator import emulator_records as records
from clcbuild_emulator.emulator_records import LOCAL_APERTURE, PRIVATE_APERTURE, Erring, Fault, Space, Trait, Use

__all__ = [
    "FIRST_CONSTANT",
    "LOCAL_APERTURE",
    "PRIVATE_APERTURE",
    "Identity",
    "Ordering",
    "Outcome",
    "Rounding",
    "Space",
    "Trait",
]

#: Rows from this number on are constants.
FIRST_CONSTANT = 1 << 24

_SHARED_NUMBERS = (
    *("WAVE_HEADER_BYTES", "MOST_CALLERS", "IMAGE_ALARM", "MOST_RESIDENT", "GROUP_BYTES", "LAUNCH_BYTES"),
    *("HISTORY_BYTES_PER_WORD", "RECORD_ITEM_SHIFT", "RECORD_SITE_SHIFT"),
)


class Identity(IntEnum):
    """What the routine `identify` tells a wave. `PRESENT_LANES` gives the word of that mask that the axis names."""

    LOCAL_ID, GROUP_ID, LOCAL_SIZE, GROUP_COUNT, LANE_ID, WAVE_ID, LOCAL_BYTES, PRESENT_LANES, ERRING = range(9)


class Ordering(IntFlag):
    """What a fence or a sub-group's barrier does. Machine code need not have an instruction for it."""

    MEETS_IN_GLOBAL, MEETS_IN_LOCAL = 1, 2
    ACQUIRES_FROM_GROUP, ACQUIRES_FROM_DEVICE = 4, 8
    RELEASES_TO_GROUP, RELEASES_TO_DEVICE = 16, 32


class Outcome(IntFlag):
    """Of a comparison."""

    LESS, EQUAL, GREATER, UNORDERED = 1, 2, 4, 8


class Rounding(IntEnum):
    NEAREST, UP, DOWN, TO_ZERO = range(4)


def definitions() -> Iterator[str]:
    """Lines of OpenCL C."""
    for kind in (Erring, Fault, Identity, Ordering, Outcome, Rounding, Space, Trait, Use):
        members = ", ".join(f"{name} = {member.value}" for name, member in kind.__members__.items())
        yield f"typedef unsigned {kind.__name__}; enum {{ {members} }};"
    yield f"#define FIRST_CONSTANT {FIRST_CONSTANT}u"
    for name in _SHARED_NUMBERS:
        yield f"#define {name} {getattr(records, name)}"
    yield f"#define LOCAL_APERTURE {LOCAL_APERTURE}UL"
    yield f"#define PRIVATE_APERTURE {PRIVATE_APERTURE}UL"
