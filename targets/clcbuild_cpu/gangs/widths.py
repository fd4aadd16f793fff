"""Chooses how many lanes a kernel's gangs have.

A wide gang shares its scalar work among more lanes, and has more independent operations to start while others are
under way. But each of its values takes more registers, and it waits for the slowest of more lanes.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from clcbuild.ir import Value
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.steps import Step
from clcbuild_cpu.gangs.strides import Strides

NARROWEST, WIDEST = 8, 32


class Room(NamedTuple):
    """What limits a gang's width on some processors."""

    register_bytes: int
    most_steps: Mapping[int, int]
    """By lanes. A larger kernel has little scalar work to share, and takes longer to compile the wider it is."""
    most_components: int
    """Of all the lanes' own vectors, which bring independent operations of their own."""
    most_uneven_lanes: int
    """If lanes leave a loop at different times, or walk along rows of their own."""
    split_lanes: int
    """If a loop has so many sums that it is split: the floats of one register."""


USUAL = Room(512, {32: 300, 16: 800}, 64, 16, 8)
"""For AVX2 and NEON."""
AVX512 = Room(2048, {32: 800, 16: 2000}, 128, 32, 16)

_SPILLING = 4
"""How many times that a gang may need at once. A spill is cheap, unless the value comes round a loop."""


def best(flow: Flow, strides: Strides, components: int, room: Room) -> int:
    """`components` is the length of the kernel's own vectors."""
    lanes, needed = room.most_uneven_lanes if any(map(strides.is_uneven, flow.headers)) else WIDEST, 0
    deepest = max(map(len, flow.loops.values()))
    # Only the innermost loops matter, and what merely passes through them can wait in memory.
    for label in (label for label, loops in flow.loops.items() if len(loops) == deepest):
        carried = {each.results[0] for each in flow.code[label] if each.op == "phi" and label in flow.headers}
        at_once = _most_bytes(flow.code[label], _used_after(flow, label), strides)
        needed = max(needed, _size(carried, strides), at_once // _SPILLING)
    steps = sum(map(len, flow.code.values()))
    while lanes > NARROWEST and (
        lanes * needed > room.register_bytes
        or steps > room.most_steps[lanes]
        or lanes * components > room.most_components
    ):
        lanes //= 2
    return lanes


def _size(values: set[Value], strides: Strides) -> int:
    """The bytes that a lane has of them in vector registers."""
    return sum(max(each.type.bits // 8, 1) for each in values if strides.stride(each) is None and each.type.bits)


def _used_after(flow: Flow, label: str) -> set[Value]:
    """The block's values that are wanted elsewhere, or in its next turn."""
    others = (each for other, block in flow.code.items() for each in block if other != label or each.op == "phi")
    return {value for each in flow.code[label] for value in each.results} & {
        one for each in others for one in each.operands
    }


def _most_bytes(block: list[Step], live: set[Value], strides: Strides) -> int:
    most = now = _size(live, strides)
    for step in (each for each in reversed(block) if each.op != "phi"):
        ended, started = live.intersection(step.results), set(step.operands) - live
        live = live - ended | started
        most = max(most, now := now - _size(ended, strides) + _size(started, strides))
    return most
