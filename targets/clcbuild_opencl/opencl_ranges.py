"""Runs a range that its groups do not divide, which OpenCL 1.2 does not allow, as several that they do."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from clcbuild.runtime.devices import Range

_FEW_ITEMS = 256


class Part(NamedTuple):
    offset: tuple[int, ...]
    size: tuple[int, ...]
    local_size: tuple[int, ...]


def parts(work: Range) -> Iterator[Part]:
    """Only a kernel that sees nothing but `get_global_id` is given a ragged range."""
    if not work.ragged:
        yield Part(work.offset, work.global_size, work.local_size)
        return
    for number, axes in enumerate(itertools.product(*map(_along, work.offset, work.global_size, work.local_size))):
        part = Part(*zip(*axes, strict=True))
        # A driver may compile the kernel again for each size of group, which a few work-items are not worth.
        yield part._replace(local_size=(1, 1, 1)) if number and math.prod(part.size) < _FEW_ITEMS else part


def _along(offset: int, size: int, group: int) -> list[tuple[int, int, int]]:
    """Groups of half the size cost less than a second launch."""
    group = min(group, size)
    if divisor := next((each for each in range(group, group // 2, -1) if not size % each), 0):
        return [(offset, size, divisor)]
    rest = size % group
    return [(offset, size - rest, group), (offset + size - rest, rest, rest)]
