"""Writes a gang's loads and stores: whole vectors where the lanes' addresses allow that, and else lane by lane.

Inactive lanes never fault, and never write to memory that another thread can see.
"""

from __future__ import annotations

from collections.abc import Callable

from clcbuild import ir
from clcbuild.ir import I1, I8, I32, I64, VOID, Module, Value, constant
from clcbuild_cpu import Vectors
from clcbuild_cpu.gangs import butterflies, layouts
from clcbuild_cpu.gangs.accesses import Access, Accesses, Shape
from clcbuild_cpu.gangs.pitches import Line
from clcbuild_cpu.gangs.scattered import Scattered
from clcbuild_cpu.gangs.steps import Step
from clcbuild_cpu.gangs.writer import Mask, Writer
from clcbuild_cpu.scratch import MARGIN

_PAGE = 4096
_PRIVATE, _GLOBAL, _CONSTANT, _LOCAL = range(4)

_Action = Callable[[], Value | None]
Way = tuple[list[Callable[[], Value]], _Action]


def _is_consecutive(access: Access, line: Line | None) -> Value:
    return line.even if line and access.runs_up else constant(I1, False)


class Memory:
    def __init__(self, module: Module, out: Writer, accesses: Accesses, vectors: Vectors) -> None:
        self._out, self._accesses, self._addresses, self._vectors = out, accesses, accesses.addresses, vectors
        self._scattered = Scattered(module, out, accesses.addresses, vectors)
        self._has_variables = any(each.space == _GLOBAL for each in module.variables.values())

    def access(self, step: Step, mask: Mask) -> None:
        wings = self._accesses.wings if self._vectors.is_x86 else {}
        if wings and step in wings:
            self._store_wings([*self._accesses.of(wings[step]), *self._accesses.of(step)], mask)
        elif step not in wings.values():
            for access in self._accesses.of(step):
                (self._load if step.op == "load" else self._store)(access, mask)

    def access_once(self, step: Step) -> None:
        """For an address, and values, that all lanes share."""
        for component, value in enumerate(step.results or step.operands[:-1]):
            at = self._out.gep(value.type, step.operands[-1], constant(I64, component))
            if step.results:
                self._out.load(value.type, at, align=1, name=value.text)
            else:
                self._out.store(value, at, align=1)

    def _load(self, access: Access, mask: Mask) -> None:
        out, line = self._out, self._line(access)
        ways = self._quick_loads(access, mask, line) if line else self._near_loads(access, mask)
        if line and access.is_butterfly and self._vectors.is_x86:
            gap, count = butterflies.gap(out, access, mask), len(access.values)

            def woven() -> Value:
                return out.joined(layouts.components(out, butterflies.load(out, access, line.base, gap), count))

            ways.append(([lambda: out.op("icmp ne", gap, 0)], woven))
        everything = out.choose(*ways, ([], lambda: self._scattered.load(access, mask, _is_consecutive(access, line))))
        self._define(access, everything)

    def _define(self, access: Access, everything: Value | None) -> None:
        """A load's results, from their vectors end to end."""
        assert everything
        out = self._out
        for component, result in enumerate(access.values):
            out.vectors[result] = out.shuffle(range(component * out.lanes, (component + 1) * out.lanes), everything)

    def _quick_loads(self, access: Access, mask: Mask, line: Line) -> list[Way]:
        """Each gives the components' vectors, end to end."""
        out, scalar, count, (start, pitch, even) = self._out, access.values[0].type, len(access.values), line

        def same() -> Value:
            places = (self._at(start, component * access.size) for component in range(count))
            return out.joined([out.splat(out.load(scalar, each, align=1), out.lanes) for each in places])

        def spaced() -> Value:
            kind = ir.vector(count, scalar) if count > 1 else scalar
            each = [out.load(kind, place, align=1) for place in self._places(start, pitch)]
            elements = out.joined(each) if count > 1 else out.gather(out.wide(scalar), each)
            return out.joined(layouts.components(out, elements, count))

        def window() -> Value:
            return out.joined(self._window(access, start))

        def is_within_a_page() -> Value:
            return out.all_of(even, self._is_within_a_page(start, abs(access.stride) * out.lanes))

        if access.shape is Shape.SAME:
            return [([lambda: even], same)]
        is_safe = even if self._has_room(access) else out.all_of(even, out.is_full(mask))
        if access.shape in (Shape.SPACED, Shape.PITCHED):
            return [*self._if_consecutive(access, pitch, is_safe, window), ([lambda: is_safe], spaced)]
        return [([lambda: is_safe, *[is_within_a_page] * (self._may_overread(access) and is_safe != even)], window)]

    def _near_loads(self, access: Access, mask: Mask) -> list[Way]:
        """Each eight lanes pick from the eight elements that start at the first one's."""
        out, address, firsts = self._out, access.address, range(0, self._out.lanes, 8)
        if access.shape is not Shape.NEAR or not self._may_overread(access):
            return []
        spread = self._addresses.spread(address, out)
        index = spread.term.value
        if index.type.scalar != I32 or spread.term.scale != access.size:
            return []
        places = out.op("sub", index, out.shuffle((lane // 8 * 8 for lane in range(out.lanes)), index))
        starts = [self._addresses.lane_of(spread, out.op("freeze", out.extract(index, at)), out) for at in firsts]
        # An index that is about to wrap would seem near.
        strays = out.op("or", out.op("icmp ugt", places, 7), out.op("icmp slt", out.op("add", index, 8), 8))
        checks = [out.is_full(mask), out.op("icmp eq", out.word(strays), 0)]
        checks += [self._is_within_a_page(each, 8 * access.size) for each in starts if not address.is_own]

        def picked() -> Value:
            kind = ir.vector(8, I32)
            windows = (out.load(kind, each, align=1) for each in starts)
            parts = [
                out.call("llvm.x86.avx2.permd", kind, window, out.shuffle(range(first, first + 8), places))
                for window, first in zip(windows, firsts, strict=True)
            ]
            return out.cast("bitcast", out.joined(parts), out.wide(access.values[0].type))

        return [([lambda: out.all_of(*checks)], picked)]

    def _may_overread(self, access: Access) -> bool:
        """Whether a load may take in more of a page than its active lanes ask for.

        LLVM assumes that no load reaches past a variable, and AArch64 may have tags that guard every 16 bytes.
        """
        space = access.address.root.type.space
        return self._vectors.is_x86 and (
            space == _LOCAL or (space not in (_PRIVATE, _CONSTANT) and not self._has_variables)
        )

    def _is_within_a_page(self, start: Value, size: int) -> Value:
        out = self._out
        return out.op("icmp ule", out.op("and", out.cast("ptrtoint", start, I32), _PAGE - 1), _PAGE - size)

    def _window(self, access: Access, start: Value) -> list[Value]:
        out, scalar, count = self._out, access.values[0].type, len(access.values)
        step = abs(access.stride) // access.size
        # The last vector is moved back, so that it ends with the last lane's element.
        last, gap = (step - 1) * out.lanes, step - count
        elements = layouts.load(out, scalar, start, [*range(0, last, out.lanes), last - gap])
        if not gap:
            return [self._in_order(access, each) for each in layouts.components(out, elements, count)]
        orders = (range(component, step * out.lanes, step) for component in range(count))
        return [out.shuffle((place + gap * (place >= last) for place in order), elements) for order in orders]

    def _store(self, access: Access, mask: Mask) -> None:
        line = self._line(access)
        ways = self._quick_stores(access, mask, line) if line else []
        self._out.choose(*ways, ([], lambda: self._scattered.store(access, mask, _is_consecutive(access, line))))

    def _store_wings(self, pair: list[Access], mask: Mask) -> None:
        """Either may be the lower."""
        out, gaps = self._out, [butterflies.gap(self._out, each, mask) for each in pair]
        starts = [self._addresses.progression(each.address, out).base for each in pair]
        distance = out.op("sub", *(out.cast("ptrtoint", each, I64) for each in reversed(starts)))
        size = out.op("shl", out.cast("zext", gaps[0], I64), 2)
        rises, falls = (out.op("icmp eq", distance, each) for each in (size, out.op("sub", 0, size)))
        fit = out.all_of(out.op("icmp ne", gaps[0], 0), out.op("icmp eq", *gaps), out.op("or", rises, falls))

        def woven() -> None:
            both = [layouts.elements(out, [out.vector(value) for value in each.values]) for each in pair]
            in_order = (out.op("select", rises, *each) for each in (both, both[::-1]))
            butterflies.store(out, pair[0], out.op("select", rises, *starts), gaps[0], *in_order)

        def apart() -> None:
            for each in pair:
                self._store(each, mask)

        out.choose(([lambda: out.op("xor", fit, True)], apart), ([], woven))

    def _quick_stores(self, access: Access, mask: Mask, line: Line) -> list[Way]:
        out, scalar, count, (start, pitch, even) = self._out, access.values[0].type, len(access.values), line
        elements = layouts.elements(out, [self._in_order(access, out.vector(each)) for each in access.values])

        def whole() -> None:
            layouts.store(out, elements, start, count * out.lanes)

        def half() -> None:
            layouts.store(out, elements, start, count * out.lanes // 2)

        def unpadded() -> Value:
            return out.shuffle(range(count * out.lanes), elements)

        def spaced() -> None:
            for lane, place in enumerate(self._places(start, pitch)):
                some = range(lane * count, (lane + 1) * count)
                out.store(out.shuffle(some, elements) if count > 1 else out.extract(elements, lane), place, align=1)

        def flags() -> Value:
            order = [place // count for place in range(count * out.lanes)]
            if access.shape is Shape.WINDOW:
                return out.flags(mask.word, scalar, order[:: 1 if access.stride > 0 else -1])
            own = out.op("shl", constant(out.wide(I32), 1), self._partners(access))
            return out.shuffle(order, out.op("icmp ne", out.op("and", own, out.splat(mask.word, out.lanes)), 0))

        def blend() -> Value:
            # Were it not volatile, LLVM would make this a masked store, which is ten times as slow on some processors.
            old = out.load((new := unpadded()).type, start, align=1, flags=("volatile",))
            return out.store(out.op("select", flags(), new, old), start, align=1)

        def masked() -> Value:
            return out.call("llvm.masked.store", VOID, unpadded(), start, flags())

        is_private = access.address.is_private and self._has_room(access)
        is_safe = even if is_private and mask.is_alone else out.all_of(even, out.is_full(mask))
        if access.shape in (Shape.SPACED, Shape.PITCHED):
            return [*self._if_consecutive(access, pitch, is_safe, whole), ([lambda: is_safe], spaced)]
        if is_private:
            return [([lambda: even], whole if mask.is_alone else blend)]
        is_worth_masking = self._vectors.is_x86 and access.size >= 4 and (mask.is_ragged or access.runs_up)
        partly = [blend] if self._has_room(access) else [masked] * is_worth_masking
        # Many rows are a multiple of 16, and not of 32.
        has_halves = out.lanes == 32 and access.runs_up and not (mask.is_ragged or self._has_room(access))
        halves: list[Way] = [([lambda: out.all_of(even, out.op("icmp eq", mask.word, 0xFFFF))], half)] * has_halves
        return [([lambda: is_safe], whole), *halves, *(([lambda: even], each) for each in partly)]

    def _if_consecutive(self, access: Access, pitch: Value, is_safe: Value, action: _Action) -> list[Way]:
        """A pitch is often an argument for which most callers give 1."""
        if access.shape is not Shape.PITCHED or abs(access.address.varying[0].scale) > access.stride:
            return []
        return [([lambda: self._out.all_of(is_safe, self._out.op("icmp eq", pitch, access.stride))], action)]

    def _has_room(self, access: Access) -> bool:
        """Whether it is harmless to read the inactive lanes' places, and to write back what they held."""
        if access.address.is_private or access.shape is Shape.PITCHED:
            return not access.address.varying
        return access.address.is_own and abs(access.stride) * self._out.lanes <= MARGIN

    def _line(self, access: Access) -> Line | None:
        """It starts at a window's lowest address, or else at lane 0's."""
        if access.shape in (Shape.SCATTERED, Shape.NEAR):
            return None
        if access.shape is Shape.PITCHED:
            return self._addresses.line(access.address, self._out)
        base, even = self._addresses.progression(access.address, self._out)
        runs_down = access.shape is Shape.WINDOW and access.stride < 0
        return Line(
            self._at(base, access.stride * (self._out.lanes - 1) * runs_down), constant(I64, access.stride), even
        )

    def _places(self, start: Value, pitch: Value) -> list[Value]:
        out = self._out
        if pitch.integer is not None:
            return [self._at(start, lane * pitch.integer) for lane in range(out.lanes)]
        distances, places = [out.op("mul", pitch, lane) for lane in range(5)], list[Value]()
        while len(places) < out.lanes:
            # If LLVM saw through this, it would keep a pointer for each lane, in memory.
            start = out.call(
                "", start.type, start, asm=ir.Assembly("", "=r,0"), attributes=("memory(none)", "nounwind")
            )
            *four, start = (out.gep(I8, start, each) for each in distances)
            places += four
        return places

    def _at(self, start: Value, offset: int) -> Value:
        return self._out.gep(I8, start, constant(I64, offset)) if offset else start

    def _in_order(self, access: Access, vector: Value) -> Value:
        """From the order of the lanes to that of a window's memory, or back."""
        out = self._out
        if access.shape is Shape.WINDOW and access.stride < 0:
            return out.shuffle(reversed(range(out.lanes)), vector)
        if access.shape is not Shape.PARTNERS:
            return vector
        pattern = self._pattern(access)
        for bit in (1 << power for power in range(out.lanes.bit_length() - 1)):
            swapped = out.shuffle((lane ^ bit for lane in range(out.lanes)), vector)
            vector = out.op("select", out.op("icmp ne", out.op("and", pattern, bit), 0), swapped, vector)
        return vector

    def _pattern(self, access: Access) -> Value:
        partner = self._addresses.partner(access.address)
        assert partner
        return self._out.cast("trunc" if partner[1].type.bits > 32 else "zext", partner[1], I32)

    def _partners(self, access: Access) -> Value:
        """For each lane, the one whose place it takes."""
        out = self._out
        return out.op("xor", out.steps(I32), out.splat(out.op("and", self._pattern(access), out.lanes - 1), out.lanes))
