"""What the loops over a group need to know of the function that they call."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from clcbuild_cpu.barriers import Stops
from clcbuild_cpu.scratch import Scratch


class Form(NamedTuple):
    """Which work-items a worker takes at once."""

    lanes: int
    rows: int = 1
    """Those that a stacked gang's lanes are shared between."""
    is_packed: bool = False
    """Whether its lanes go on from the end of each row into the next."""

    @property
    def width(self) -> int:
        return self.lanes // self.rows


SINGLE = Form(1)


@dataclass
class Worker:
    """A function that takes one work-item, or one gang, to its next barrier."""

    name: str
    scratch: Scratch
    form: Form = SINGLE
    narrowest: int = 1
    """The least length of the rows that it is for."""
    along: int = 0
    """The axis of the range that its rows lie along. It and x have changed places, so "x" below means this one."""
    left_over: tuple[int, ...] = ()
    """If it shares each row with the first worker, how many columns that one takes from the end.

    It is by the row's length, up to twice the lanes. A longer row counts as the last one that ends in the same way.
    """
    leaves: int = 0
    """If not 0, rows that are a multiple of this are better left to the worker before it."""
    is_always_full: bool = False
    """Whether it is only for groups that leave none of its lanes idle."""
    has_short_rows: bool = False
    in_unison: bool = False
    """Whether all of a group's work-items are known to reach each barrier."""
    stops: Stops = field(default_factory=Stops)
    is_inlined: bool = True
    """Whether each region gets a loop of its own, with a copy of its code."""
    is_unrolled: bool = True
    """Whether LLVM may unroll those loops."""
    gains_from_avx512: bool = False
    """Whether it would have more lanes there, or another order."""

    @property
    def lanes(self) -> int:
        return self.form.lanes
