"""Checks a launch's sizes, and chooses a work-group size when the caller does not."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sized
from typing import Any, NamedTuple

from .abi import MAX_LOCAL_SIZE

Triple = tuple[int, ...]

_WIDEST_WAVE = 64
_LONGEST_RAGGED = 2**32 - MAX_LOCAL_SIZE  # Entry points compare the low 32 bits of ids with its end.


class Range:
    """The work-items of a launch. Each tuple has three items; `groups` and `group_size` are their products.

    It is `ragged` if the last group reaches past `global_size`, as it may only along `Limits.partial_axes`.
    """

    __slots__ = ("dimensions", "global_size", "group_count", "group_size", "groups", "local_size", "offset", "ragged")

    def __init__(self, dimensions: int, offset: Triple, global_size: Triple, local_size: Triple) -> None:
        self.dimensions, self.offset, self.global_size, self.local_size = dimensions, offset, global_size, local_size
        self.group_count = tuple(map(_parts, global_size, local_size))
        self.groups, self.group_size = math.prod(self.group_count), math.prod(local_size)
        self.ragged = any(map(operator.mod, global_size, local_size))

    def regrouped(self, along: int) -> Range:
        """With groups of about the same size that are long in that axis. It and x must be `Limits.partial_axes`."""
        if not _may_be_ragged(self.global_size, self.offset):
            return self
        local, room = list(self.local_size), self.local_size[0] * self.local_size[along]
        local[along] = min(room, self.global_size[along])
        local[0] = room // local[along]
        return Range(self.dimensions, self.offset, self.global_size, tuple(local))

    def record(self, printf_buffer: int = 0, first_group: Triple = (0, 0, 0)) -> tuple[int, ...]:
        """The values of `abi.LAUNCH`."""
        extent = self.global_size if self.ragged else self.group_count
        ragged = -(self.offset[0] + self.global_size[0]) % 2**32 if self.ragged else 0
        return (*self.offset, printf_buffer, *extent, *self.local_size, ragged, *first_group[1:], self.dimensions)


class Limits(NamedTuple):
    """What one kernel allows on one device."""

    required: Triple
    """Its `reqd_work_group_size`, or nothing."""
    items: int
    """The most work-items in a group."""
    per_axis: Triple
    preferred: int
    """The most work-items in a group that we choose."""
    min_groups: int = 1
    """Groups that we choose are smaller if there would be fewer than this."""
    partial_axes: Triple = ()
    """Those along which a group that we choose need not divide the range; the kernel's details have them."""


def sizes(name: str, value: Any) -> Triple:
    """What the caller gave for the keyword `name`, as integers."""
    if type(value) is int:
        return (value,)
    try:
        if type(value) is tuple and type(sum(value)) is int:  # The quickest test that all of them are.
            return value
        return tuple(map(operator.index, value if _is_sequence(value) else (value,)))
    except TypeError:
        raise TypeError(f"{name} must be an integer or a sequence of them, not {value!r}") from None


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sized) and getattr(value, "ndim", 1) != 0 and not isinstance(value, (set, dict, bytes))


@functools.lru_cache(maxsize=256)
def make_range(total: Triple, local: Triple | None, offset: Triple | None, limits: Limits) -> Range | None:
    """None if the range is empty."""
    if not 1 <= len(total) <= 3:
        raise ValueError(f"global_size must have 1 to 3 dimensions, not {len(total)}")
    for name, given in (("global_size", total), ("local_size", local), ("global_offset", offset)):
        if given is not None and len(given) != len(total):
            raise ValueError(f"{name} {given} must have as many dimensions as global_size {total}")
        if given is not None and min(given) < 0:
            raise ValueError(f"{name} must not be negative: {given}")
    padding = 3 - len(total)
    full = total + (1,) * padding
    start = (offset or (0,) * len(total)) + (0,) * padding
    if 0 in total:
        return None
    group = local + (1,) * padding if local else limits.required or _choose(full, start, limits)
    shown = group if limits.required else group[: len(total)]
    if limits.required and group != limits.required:
        raise ValueError(f"local_size {local} must be the kernel's reqd_work_group_size {limits.required}")
    if 0 in group or ((local or limits.required) and any(map(operator.mod, full, group))):
        raise ValueError(f"local_size {shown} does not divide global_size {total}")
    if math.prod(group) > limits.items or any(map(operator.gt, group, limits.per_axis)):
        raise ValueError(
            f"local_size {shown} is too large: the limit is {limits.items} in all, and {limits.per_axis} by axis"
        )
    work = Range(len(total), start, full, group)
    if max(work.group_count) >> 32 or math.prod(full) >> 63 or max(map(operator.add, full, start)) >> 64:
        raise ValueError(f"the range is too large: global_size {total} from {start[: len(total)]}")
    return work


def _choose(total: Triple, start: Triple, limits: Limits) -> Triple:
    """The largest sizes that fit, with the first axis served first, since memory is contiguous along it."""
    room = max(1, min(limits.preferred, limits.items, math.prod(total) // limits.min_groups))
    partial_axes = limits.partial_axes if _may_be_ragged(total, start) else ()
    group = []
    for axis, (size, limit) in enumerate(zip(total, limits.per_axis, strict=True)):
        part = min(room, size, limit)
        if axis in partial_axes:  # Evened out, so that the last group is not nearly empty.
            part = min(part, _WIDEST_WAVE * _parts(size, _WIDEST_WAVE * _parts(size, part)))
        else:
            while size % part:
                part -= 1
        group.append(part)
        room //= part
    return tuple(group)


def _may_be_ragged(total: Triple, start: Triple) -> bool:
    return max(start[0] % 2**32 + total[0], *total) <= _LONGEST_RAGGED


def _parts(size: int, part: int) -> int:
    return -(-size // part)
