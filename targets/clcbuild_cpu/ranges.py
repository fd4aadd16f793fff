"""Reads the sizes of a launch from its record."""

from __future__ import annotations

from collections.abc import Sequence

from clcbuild.ir import I32, I64, Builder, Value, constant
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild_cpu.items import BLOCK

FIRST_GROUP, END_GROUP = Value(I64, "%first"), Value(I64, "%end")
_MOST_JOINED = 1024
"""Groups that run as one. This keeps the local ids far from wrapping, and exact as floats."""


def joins_groups(kernel: Kernel) -> bool:
    """Whether neighbouring groups may run as one large group, since the kernel cannot tell."""
    return 0 in kernel.partial_axes


def turned_axes(along: int) -> list[int]:
    return [{0: along, along: 0}.get(axis, axis) for axis in range(3)]


def required_size(kernel: Kernel, along: int) -> list[int]:
    """Its `reqd_work_group_size` with that axis first, or nothing."""
    size = kernel.signature.required_local_size
    return [size[axis] for axis in turned_axes(along) if size]


def parts(out: Builder, size: Value, part: Value) -> Value:
    """How many it takes to cover the size."""
    return out.op("udiv", out.op("add nuw nsw", size, out.op("sub nuw nsw", part, 1)), part)


class Range:
    """Its x is the launch's axis `along`, and the other way round."""

    def __init__(self, kernel: Kernel, out: Builder, along: int) -> None:
        self._kernel, self._out = kernel, out
        self._axes = turned_axes(along)
        self.counts = self._load_triple(abi.GROUP_COUNT_OFFSET, 2**32 - 1)
        required = [constant(I64, size) for size in required_size(kernel, along)]
        self._sizes = required or self._load_triple(abi.LOCAL_SIZE_OFFSET, abi.MAX_LOCAL_SIZE)
        if kernel.partial_axes:
            # A ragged range has its global size in place of its count of groups.
            ragged = out.op("icmp ne", self._load(abi.RAGGED_OFFSET), 0)
            pairs = zip(self.counts, self._sizes, strict=True)
            self._ends = [out.op("select", ragged, count, out.op("mul nuw nsw", count, size)) for count, size in pairs]
            self.counts = [parts(out, *each) for each in zip(self._ends, self._sizes, strict=True)]

    def _load(self, offset: int) -> Value:
        return self._out.load(I32, self._out.offset(BLOCK, self._kernel.signature.block()[1][-1] + offset), align=1)

    def _load_triple(self, offset: int, limit: int) -> list[Value]:
        """The limit changes nothing, but tells the optimiser that ids do not overflow."""
        found = (self._out.cast("zext", self._load(offset + 4 * axis), I64) for axis in self._axes)
        return [self._out.call("llvm.umin", I64, each, constant(I64, limit)) for each in found]

    def largest_plane(self) -> tuple[Value, Value]:
        """The longest row that gangs would have in this span of groups, and the rows in a group's plane."""
        out, (width, height, _) = self._out, self._sizes
        if joins_groups(self._kernel):
            spanned = out.op("mul", out.op("sub", END_GROUP, FIRST_GROUP), width)
            width = out.call("llvm.umin", I64, spanned, self._ends[0])
        return width, height

    def joined(self, number: Value, group: Sequence[Value]) -> list[Value]:
        """How many groups run as one from this one on, along x and along y. Only whole rows of them join along y."""
        out, (across, down, _), one = self._out, self.counts, constant(I64, 1)
        left = out.call("llvm.umin", I64, out.op("sub nuw", END_GROUP, number), constant(I64, _MOST_JOINED))
        columns = out.call("llvm.umin", I64, out.op("sub nuw", across, group[0]), left)
        if 1 not in self._kernel.partial_axes:
            return [columns, one]
        rows = out.call("llvm.umin", I64, out.op("sub nuw", down, group[1]), out.op("udiv", left, across))
        return [columns, out.op("select", out.op("icmp eq", columns, across), rows, one)]

    def sizes(self, group: Sequence[Value], joined: Sequence[Value]) -> list[Value]:
        """Of so many groups along x and y together, without what lies past the range."""
        out = self._out
        sizes = [*(out.op("mul nuw nsw", *each) for each in zip(self._sizes, joined, strict=False)), self._sizes[2]]
        for axis in self._kernel.partial_axes:
            start = out.op("mul nuw nsw", group[axis], self._sizes[axis])
            sizes[axis] = out.call("llvm.umin", I64, sizes[axis], out.op("sub nuw nsw", self._ends[axis], start))
        return sizes
