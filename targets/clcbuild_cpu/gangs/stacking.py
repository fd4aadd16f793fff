"""Stacked gangs, whose lanes cover the same columns of two or four rows.

Each row makes an access as a narrow gang would, and a load that is the same for all the rows is made once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce

from clcbuild import ir
from clcbuild.ir import I1, I8, I32, Value, constant
from clcbuild_cpu.gangs.accesses import Access, Accesses, Shape
from clcbuild_cpu.gangs.addresses import Address
from clcbuild_cpu.gangs.memory import Memory, Way
from clcbuild_cpu.gangs.pitches import Line
from clcbuild_cpu.gangs.steps import Step
from clcbuild_cpu.gangs.writer import TRUE, Mask, Progression, Writer

_Quick = Callable[[Access, Mask, Line], list[Way]]
_Join = Callable[[Sequence[Value | None]], Value | None]


class StackedAccesses(Accesses):
    def _shaped(self, step: Step, address: Address, values: tuple[Value, ...]) -> Access:
        access = super()._shaped(step, address, values)
        is_irregular = (address.is_private and address.varying) or (
            access.shape is Shape.NEAR and self.strides.width < 8
        )
        return Access(
            address, values, Shape.SCATTERED if is_irregular else access.shape, access.stride, access.is_guessed
        )


class StackedMemory(Memory):
    def _load(self, access: Access, mask: Mask) -> None:
        if not _goes_by_rows(access):
            super()._load(access, mask)
            return
        out, count, width = self._out, len(access.values), self._accesses.strides.width

        def joined(rows: Sequence[Value | None]) -> Value:
            parts = list(filter(None, rows)) * (out.rows // len(rows))
            pieces = (out.shuffle(range(at * width, (at + 1) * width), each) for at in range(count) for each in parts)
            return out.joined(list(pieces))

        ingredients = (access.address.root, *(each.value for each in access.address.varying))
        lines = self._lines(access, max(map(self._accesses.strides.rows_of, ingredients)))
        everything = out.choose(
            *self._ways(access, mask, lines, self._quick_loads, joined),
            ([], lambda: self._scattered.load(access, mask, self._is_in_eights(access, lines))),
        )
        self._define(access, everything)

    def _store(self, access: Access, mask: Mask) -> None:
        if not _goes_by_rows(access):
            super()._store(access, mask)
            return
        lines = self._lines(access, self._out.rows)
        self._out.choose(
            *self._ways(access, mask, lines, self._quick_stores, lambda _: None),
            ([], lambda: self._scattered.store(access, mask, self._is_in_eights(access, lines))),
        )

    def _lines(self, access: Access, rows: int) -> list[Line]:
        lines = filter(None, self._out.by_rows([partial(self._line, access)] * rows))
        return [each._replace(even=_frozen(each.even, self._out)) for each in lines]

    def _ways(self, access: Access, mask: Mask, lines: Sequence[Line], quick: _Quick, join: _Join) -> list[Way]:
        """Those that all the rows take together: a narrow gang's for every lane, and then its last resort."""
        out, width = self._out, self._accesses.strides.width

        def for_rows(rows: Iterable[tuple[Value, Line]]) -> list[tuple[Way, ...]]:
            own = out.by_rows([partial(quick, access, mask._replace(word=word), line) for word, line in rows])
            return list(zip(*own, strict=True))

        def together(ways: Sequence[Way], given: Value, which: int) -> Way:
            conditions, actions = [each[0][which] for each in ways], [each[1] for each in ways]
            return [lambda: out.all_of(given, *out.by_rows(conditions))], lambda: join(out.by_rows(actions))

        everyone = constant(I32, (1 << width) - 1)
        full = for_rows((everyone, line) for line in lines)[: 1 + (access.shape is Shape.PITCHED)]
        ways = [together(each, out.is_full(mask), 0) for each in full]
        if access.shape in (Shape.SPACED, Shape.PITCHED):
            return ways
        words = [out.op("and", out.op("lshr", mask.word, row * width), everyone) for row in range(out.rows)]
        if len(lines) == 1:
            rows = [(reduce(partial(out.op, "or"), words), lines[0])]
        else:
            rows = [self._or_spare(access, word, line) for word, line in zip(words, lines, strict=True)]
        return [*ways, together(for_rows(rows)[-1], TRUE, -1)]

    def _or_spare(self, access: Access, word: Value, line: Line) -> tuple[Value, Line]:
        """The address of a row without lanes may be anything, so it becomes a full row in memory that nobody uses."""
        out, width = self._out, self._accesses.strides.width
        size = max(abs(access.stride) * width, len(access.values) * access.size)
        spare = out.cast("addrspacecast", out.in_memory(ir.poison(ir.vector(size, I8)), "spare"), line.base.type)
        is_idle = out.op("icmp eq", word, 0)
        start = out.op("select", is_idle, spare, line.base)
        return out.op("select", is_idle, (1 << width) - 1, word), line._replace(base=start)

    def _is_in_eights(self, access: Access, lines: Sequence[Line]) -> Value:
        if not access.runs_up or self._accesses.strides.width < 8:
            return constant(I1, False)
        return self._out.all_of(*(each.even for each in lines))


def agreed(rows: Sequence[Progression], out: Writer) -> Progression:
    """For a condition. It is even only if all the rows have the same."""
    if len(rows) == 1:
        return rows[0]
    first, *others = (_frozen(each.base, out) for each in rows)
    evens = [_frozen(each.even, out) for each in rows]
    return Progression(first, out.all_of(*evens, *(out.op("icmp eq", each, first) for each in others)))


def _frozen(flag: Value, out: Writer) -> Value:
    """A row without lanes may have poison."""
    return flag if flag == TRUE else out.op("freeze", flag)


def _goes_by_rows(access: Access) -> bool:
    return not access.address.is_private and access.shape not in (Shape.SCATTERED, Shape.NEAR)
