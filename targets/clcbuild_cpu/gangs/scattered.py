"""A gang's loads and stores at addresses that follow no pattern."""

from __future__ import annotations

from clcbuild import ir
from clcbuild.ir import DOUBLE, FLOAT, I8, I32, I64, PTR, VOID, Blocks, Function, Module, Type, Value, constant
from clcbuild_cpu import Vectors
from clcbuild_cpu.gangs import layouts
from clcbuild_cpu.gangs.accesses import Access, Shape
from clcbuild_cpu.gangs.addresses import Addresses, Spread
from clcbuild_cpu.gangs.writer import TRUE, Mask, Writer

#: The caller keeps its registers, so a call on a rare path costs the usual one nothing.
_CONVENTION = "preserve_allcc"
#: A function that used the vector registers would end by clearing their upper halves.
_ATTRIBUTES = ("noinline", "nounwind", "willreturn", "noimplicitfloat")


def _is_usual(access: Access) -> bool:
    """Whether going lane by lane is a main way for it, and not just one for the edges."""
    return access.shape in (Shape.SCATTERED, Shape.NEAR, Shape.PITCHED) or access.is_guessed


def is_gathered(access: Access, vectors: Vectors) -> bool:
    """Whether the processor's instruction loads it. That is too much code for a path that is seldom taken."""
    return _is_usual(access) and vectors.is_x86 and len(access.values) == 1 and access.size >= 4


class Scattered:
    def __init__(self, module: Module, out: Writer, addresses: Addresses, vectors: Vectors) -> None:
        self._module, self._out, self._addresses, self._vectors = module, out, addresses, vectors

    def load(self, access: Access, mask: Mask, is_consecutive: Value) -> Value:
        """The components' vectors, end to end."""
        out, scalar, count = self._out, access.values[0].type, len(access.values)
        spread = self._addresses.spread(access.address, out)
        if is_gathered(access, self._vectors):
            return self._gather(spread, scalar, mask)
        kind = ir.vector(count * out.lanes, scalar)
        place = out.in_memory(ir.poison(kind), "elements")
        self._each_lane("load", access, spread, place, mask, is_consecutive)
        elements = layouts.load(out, scalar, place, range(0, kind.lanes, out.lanes))
        return out.joined(layouts.components(out, elements, count))

    def store(self, access: Access, mask: Mask, is_consecutive: Value) -> None:
        out = self._out
        place = out.in_memory(layouts.elements(out, [out.vector(each) for each in access.values]), "elements")
        self._each_lane("store", access, self._addresses.spread(access.address, out), place, mask, is_consecutive)

    def _gather(self, spread: Spread, scalar: Type, mask: Mask) -> Value:
        out, (start, (index, scale, signed, _)) = self._out, spread
        flags, kind = out.flags(mask.word, scalar), out.wide(scalar)
        if not start or index.type.scalar != I32 or scale not in (1, 2, 4, 8) or scalar.kind == "pointer":
            pointers = self._addresses.lane_of(spread, index, out)
            return out.call("llvm.masked.gather", kind, pointers, flags, Value(kind, "zeroinitializer"))
        # LLVM's own gather falls back on 64-bit indices whenever their extension has been moved out of a loop.
        if not signed:
            start, index = out.gep(I8, start, constant(I64, scale << 31)), out.op("xor", index, 1 << 31)
        real, letter, width = (FLOAT, "s", 8) if scalar.bits == 32 else (DOUBLE, "d", 4)
        wanted = out.cast("bitcast", out.cast("sext", flags, out.wide(ir.integer(real.bits))), out.wide(real))
        start, zeros, parts = out.cast("addrspacecast", start, PTR), constant(ir.vector(width, real), 0), []
        for first in range(0, out.lanes, width):
            some = (out.shuffle(range(first, first + width), each) for each in (index, wanted))
            name = f"llvm.x86.avx2.gather.d.p{letter}.256"
            parts.append(out.call(name, zeros.type, zeros, start, *some, constant(I8, scale)))
        return out.cast("bitcast", out.joined(parts), kind)

    def _each_lane(
        self, op: str, access: Access, spread: Spread, elements: Value, mask: Mask, is_consecutive: Value
    ) -> None:
        """Copy between the lanes' addresses and an array. Sharing the loop keeps kernels quick to compile."""
        out, (start, (index, scale, signed, _)) = self._out, spread
        size, space, is_usual = len(access.values) * access.size, (start or index).type.scalar.space, _is_usual(access)
        indexed_by = f"{'s' if signed else 'u'}{index.type.scalar}.{scale}".replace("-", "minus") if start else "ptr"
        name = f"clc.{op}.{size}.p{space}.{indexed_by}{'.usual' * is_usual}"
        by_eights = TRUE if is_usual else is_consecutive
        arguments = (mask.word, by_eights, out.in_memory(index, "indices"), elements, *filter(None, [start]))
        if name not in self._module.functions:
            parameters = [Value(each.type, f"%given.{at}") for at, each in enumerate(arguments)]
            blocks = self._copier(op, spread, size, parameters, is_usual=is_usual)
            self._module.add(Function.define(name, VOID, parameters, blocks, f"internal {_CONVENTION}", _ATTRIBUTES))
        out.call(name, VOID, *arguments, flags=(_CONVENTION,))

    def _copier(self, op: str, spread: Spread, size: int, parameters: list[Value], *, is_usual: bool) -> Blocks:
        """It may take eight active lanes in a row at once: unrolled if `is_usual`, and else as one consecutive copy."""
        out, index_type = Writer(self._out.lanes), spread.term.value.type.scalar
        word, by_eights, indices, elements, *start = parameters

        def copy(lane: Value, count: int) -> None:
            index = out.load(index_type, out.gep(index_type, indices, lane))
            theirs = self._addresses.lane_of(spread._replace(start=start[0] if start else None), index, out)
            ours = out.gep(ir.array(size, I8), elements, lane)
            source, target = (theirs, ours) if op == "load" else (ours, theirs)
            out.store(out.load(ir.integer(8 * size * count), source, align=1), target, align=1)

        eights = word
        for distance in (1, 2, 4):
            eights = out.op("and", eights, out.op("lshr", eights, distance))
        eights = out.op("select", by_eights, out.op("and", eights, 0x01010101), 0)
        for firsts, count in ((eights, 8), (out.op("xor", word, out.op("mul", eights, 255)), 1)):
            out.branch(out.op("icmp eq", firsts, 0), done := out.fresh(), some := out.fresh())
            out.start(some)
            with out.each_bit(firsts) as first:
                for lane in range(count if is_usual else 1):
                    copy(out.op("add nuw nsw", first, lane), 1 if is_usual else count)
            out.jump(done)
            out.start(done)
        out.ret()
        return out.finished()
