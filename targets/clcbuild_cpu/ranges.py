"""Reads the sizes of a launch from its record."""

from __future__ import annotations

from collections.abc import Sequence

from clcbuild.ir import I32, I64, Builder, Value, constant
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild_cpu.items import BLOCK

FIRST_GROUP, END_GROUP = Value(I64, "%first"), Value(I64, "%end")


def joins_groups(kernel: Kernel) -> bool:
    """Whether neighbouring groups along x may run as one wide group, since the kernel cannot tell."""
    return 0 in kernel.partial_axes


def parts(out: Builder, size: Value, part: Value) -> Value:
    """How many it takes to cover the size."""
    return out.op("udiv", out.op("add nuw nsw", size, out.op("sub nuw nsw", part, 1)), part)


class Range:
    def __init__(self, kernel: Kernel, out: Builder) -> None:
        self._kernel, self._out = kernel, out
        self.counts = self._load_triple(abi.GROUP_COUNT_OFFSET, 2**32 - 1)
        required = [constant(I64, size) for size in kernel.signature.required_local_size]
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
        found = (self._out.cast("zext", self._load(offset + 4 * axis), I64) for axis in range(3))
        return [self._out.call("llvm.umin", I64, each, constant(I64, limit)) for each in found]

    def longest_row(self) -> Value:
        """That gangs would have in this span of groups."""
        out = self._out
        if not joins_groups(self._kernel):
            return self._sizes[0]
        spanned = out.op("mul", out.op("sub", END_GROUP, FIRST_GROUP), self._sizes[0])
        return out.call("llvm.umin", I64, spanned, self._ends[0])

    def sizes(self, group: Sequence[Value], joined: Value) -> list[Value]:
        """Of so many groups along x together, without what lies past the range."""
        out = self._out
        sizes = [out.op("mul nuw nsw", self._sizes[0], joined), *self._sizes[1:]]
        for axis in self._kernel.partial_axes:
            start = out.op("mul nuw nsw", group[axis], self._sizes[axis])
            sizes[axis] = out.call("llvm.umin", I64, sizes[axis], out.op("sub nuw nsw", self._ends[axis], start))
        return sizes
