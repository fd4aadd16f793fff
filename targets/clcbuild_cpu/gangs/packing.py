"""Packed gangs, whose lanes go on from the end of a row to the start of the next, and from one plane to the next.

All their local ids are vectors without a stride. An access that is consecutive within a row is one vector if the rows
turn out to adjoin, as they do in an array that is as wide as the range. Any other goes lane by lane.
"""

from __future__ import annotations

from dataclasses import replace

from clcbuild.ir import FLOAT, I32, I64, Value, constant
from clcbuild_cpu.gangs.accesses import Access, Accesses, Shape
from clcbuild_cpu.gangs.addresses import Address, Addresses
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.memory import Memory
from clcbuild_cpu.gangs.pitches import Line
from clcbuild_cpu.gangs.progressions import does_not_wrap
from clcbuild_cpu.gangs.steps import Step, bits
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.gangs.writer import TRUE, Mask, Writer
from clcbuild_cpu.items import HEIGHT, ITEM, LOCAL_IDS, WIDTH

_EDGES = frozenset(["call", "select", "and", "urem", "srem"])
_DEEPEST = 4


def define_ids(out: Writer) -> None:
    """From the gang's place among those of its group."""
    places = out.stepping(out.op("mul nuw nsw", out.cast("trunc nuw nsw", ITEM, I32), out.lanes), 1)
    middles = out.op("fadd", out.cast("sitofp", places, out.wide(FLOAT)), 0.5)

    def quotient(divisor: Value) -> Value:
        """Exact for places below 2^21."""
        inverse = out.op("fdiv", 1.0, out.cast("sitofp", divisor, FLOAT))
        return out.cast("fptosi", out.op("fmul", middles, out.splat(inverse, out.lanes)), places.type)

    rows, z = quotient(WIDTH), quotient(out.op("mul", WIDTH, HEIGHT))
    x = out.op("sub", places, out.op("mul", rows, out.splat(WIDTH, out.lanes)))
    y = out.op("sub", rows, out.op("mul", z, out.splat(HEIGHT, out.lanes)))
    out.vectors.update(zip(LOCAL_IDS, [out.op("add", x, out.splat(LOCAL_IDS[0], out.lanes)), y, z], strict=True))


def _has_edges(index: Value, along: Strides, depth: int = _DEEPEST) -> bool:
    """Whether it is clamped or wrapped along x, so that its rows would not adjoin."""
    if not depth or not along.stride(index) or along.is_exact(index):
        return False
    step = along.sources[index]
    return step.op in _EDGES or any(_has_edges(each, along, depth - 1) for each in step.operands)


class PackedAccesses(Accesses):
    def __init__(self, flow: Flow, strides: Strides, along: Strides | None) -> None:
        """`along` has the strides within a row. Without them no access tries for a whole vector."""
        self._along = along
        super().__init__(flow, strides)

    def _is_dense(self, address: Address, values: tuple[Value, ...]) -> bool:
        if not self._along:
            return False
        stride = Addresses(self._along).stride(replace(address, root_stride=self._along.stride(address.root)))
        is_dense = not address.is_private and stride == bits(values[0].type) // 8 * len(values)
        return is_dense and not any(_has_edges(each.value, self._along) for each in address.varying)

    def _shaped(self, step: Step, address: Address, values: tuple[Value, ...]) -> Access:
        if self.addresses.stride(address) is not None:
            return super()._shaped(step, address, values)
        shape = Shape.WINDOW if self._is_dense(address, values) else Shape.SCATTERED
        # As a guess, it goes lane by lane in the quicker of two ways.
        return Access(address, values, shape, bits(values[0].type) // 8 * len(values), is_guessed=True)

    def _may_merge(self, address: Address, values: tuple[Value, ...]) -> bool:
        return not self._is_dense(address, values) and super()._may_merge(address, values)


class PackedMemory(Memory):
    _mask: Mask

    def access(self, step: Step, mask: Mask) -> None:
        self._mask = mask
        super().access(step, mask)

    def _line(self, access: Access) -> Line | None:
        if access.shape is Shape.SCATTERED or self._addresses.stride(access.address) is not None:
            return super()._line(access)
        out, spread = self._out, self._addresses.spread(access.address, self._out)
        indices, step = out.op("freeze", spread.term.value), access.stride // spread.term.scale
        first = out.extract(indices, 0)
        strays = out.op("and", out.word(out.op("icmp ne", indices, out.stepping(first, step))), self._mask.word)
        is_narrow = first.type == I32
        fits = does_not_wrap(out, first, step * (out.lanes - 1), signed=spread.term.signed) if is_narrow else TRUE
        even = out.all_of(out.op("icmp eq", strays, 0), fits)
        return Line(self._addresses.lane_of(spread, first, out), constant(I64, access.stride), even)
