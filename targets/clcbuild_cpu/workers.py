"""What the loops over a group need to know of the function that they call."""

from __future__ import annotations

from dataclasses import dataclass, field

from clcbuild_cpu.barriers import Stops
from clcbuild_cpu.scratch import Scratch


@dataclass
class Worker:
    """A function that takes one work-item, or one gang, to its next barrier."""

    name: str
    scratch: Scratch
    lanes: int = 1
    narrowest: int = 1
    """The least length of the rows that it is for."""
    is_always_full: bool = False
    """Whether it is only for rows that are a multiple of its lanes."""
    has_short_rows: bool = False
    in_unison: bool = False
    """Whether all of a group's work-items are known to reach each barrier."""
    stops: Stops = field(default_factory=Stops)
    is_inlined: bool = True
    """Whether each region gets a loop of its own, with a copy of its code."""
    is_unrolled: bool = True
    """Whether LLVM may unroll those loops."""
