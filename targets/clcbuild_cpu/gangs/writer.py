"""A builder for a gang's function, which knows the forms that each of a work-item's values has there."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from clcbuild import ir
from clcbuild.ir import I1, I8, I32, PTR, Blocks, Builder, Function, Instruction, Node, Type, Value, constant
from clcbuild_cpu.gangs.steps import Step, bits
from clcbuild_cpu.private_memory import brief

LIKELY = (("prof", str(Node((ir.metadata_string("branch_weights"), constant(I32, 2000), constant(I32, 1))))),)
TRUE = constant(I1, True)

_Made = TypeVar("_Made")


def fits_memory(scalar: Type) -> bool:
    """Whether its vectors are laid out as arrays."""
    return bits(scalar) in (8, 16, 32, 64)


class Mask(NamedTuple):
    """The lanes that are running. There is always one."""

    word: Value
    """An `i32` with a bit for each lane. Most masks are only tested, which is quicker in this form than as vectors."""
    is_alone: bool = False
    """Whether the other lanes will never read their private memory again."""
    is_ragged: bool = False
    """Whether it depends on data. Otherwise it is mostly full, or else one run of lanes."""


class Progression(NamedTuple):
    """The scalar companions of a value that has a stride."""

    base: Value
    """What it would be in lane 0."""
    even: Value = TRUE
    """Whether each active lane really holds base + lane * stride."""


class Writer(Builder):
    """A value that all lanes share is as it was in the work-item. One that varies is in `vectors` or `recipes`."""

    def __init__(
        self, lanes: int, item: Function | None = None, rows: int = 1, *, has_mask_registers: bool = False
    ) -> None:
        super().__init__(item)
        self.lanes, self.all_lanes = lanes, constant(I32, (1 << lanes) - 1)
        self.rows = rows
        """Those that a stacked gang's lanes are shared between."""
        self._whole, self._row, self._has_mask_registers = lanes, 0, has_mask_registers
        self.vectors: dict[Value, Value] = {}
        self.recipes: dict[Value, Callable[[], Value]] = {}
        """These write a vector where it is wanted, which for most indices is only on a rare path."""
        self.progressions: dict[Value, Sequence[Progression]] = {}
        """One for each row, or for all of them."""
        self._at_hand: dict[Value, Value] = {}
        self._variables: dict[Hashable, Instruction] = {}

    def by_rows(self, makers: Sequence[Callable[[], _Made]]) -> list[_Made]:
        """Call each while this writes for a gang that is just the row at its place."""
        return [self._narrowed(self._whole // self.rows, row, make) for row, make in enumerate(makers)]

    def _narrowed(self, lanes: int, row: int, make: Callable[[], _Made]) -> _Made:
        before = self.lanes, self.all_lanes, self._row
        self.lanes, self.all_lanes, self._row = lanes, constant(I32, (1 << lanes) - 1), row
        made = make()
        self.lanes, self.all_lanes, self._row = before
        return made

    def wide(self, kind: Type) -> Type:
        return ir.vector(self.lanes, kind)

    def steps(self, kind: Type, stride: int = 1) -> Value:
        return _numbers(kind, (lane * stride for lane in range(self.lanes)))

    def variable(self, kind: Type, key: Hashable = None, align: int = 0) -> Value:
        """A stack slot, which the optimiser turns into phis. A key gives the same one each time."""
        if (key := key or object()) not in self._variables:
            self._variables[key] = Instruction("alloca", (), PTR, f"%{self.fresh()}", element=kind, align=align)
        return self._variables[key].result

    def in_memory(self, vector: Value, key: Hashable) -> Value:
        """The address of a copy, which lasts until the next one that has this key."""
        place = self.variable(vector.type, key := (key, vector.type), align=32)
        self._variables[key] = brief(self._variables[key])
        self.store(vector, place, align=32)
        return place

    def varies(self, value: Value) -> bool:
        return value in self.vectors or value in self.recipes

    def vector(self, value: Value) -> Value:
        """The value in every lane."""
        if self.lanes < self._whole:
            whole = self._narrowed(self._whole, 0, lambda: self.vector(value))
            return self.shuffle(range(self._row * self.lanes, (self._row + 1) * self.lanes), whole)
        if value in self.vectors:
            return self.vectors[value]
        if value not in self._at_hand:
            self._at_hand[value] = self.recipes[value]() if value in self.recipes else self.splat(value, self.lanes)
        return self._at_hand[value]

    def forget(self) -> None:
        """From here on, recipes are followed again."""
        self._at_hand = {}

    @contextlib.contextmanager
    def way(self, label: str) -> Iterator[None]:
        """Write a block that some paths go round."""
        before, self._at_hand = self._at_hand, dict(self._at_hand)
        self.start(label)
        yield
        self._at_hand = before

    def progression(self, value: Value) -> Progression:
        """For a value that has a stride, which is 0 if all lanes share it."""
        rows = self.progressions.get(value) or [Progression(value)]
        return rows[self._row % len(rows)]

    def stepping(self, base: Value, stride: int) -> Value:
        """The vector that has `base` in lane 0."""
        if base.type.kind == "pointer":
            return self.gep(I8, base, self.steps(ir.I64, stride))
        return self.op("add", self.splat(base, self.lanes), self.steps(base.type, stride))

    def all_of(self, *conditions: Value) -> Value:
        result, *others = [each for each in dict.fromkeys(conditions) if each != TRUE] or [TRUE]
        for each in others:
            result = self.op("and", result, each)
        return result

    def word(self, flags: Value) -> Value:
        """A bit for each lane. Inactive lanes may be poison, and get any bit."""
        return self.cast("zext", self.cast("bitcast", self.op("freeze", flags), ir.integer(self.lanes)), I32)

    def flags(self, word: Value, served: Type, order: Iterable[int] = ()) -> Value:
        """A flag for each lane, or for those that `order` lists, to choose between elements of the type `served`."""
        if self._has_mask_registers:
            flags = self.cast("bitcast", self.cast("trunc", word, ir.integer(self.lanes)), self.wide(I1))
            return self.shuffle(list(order) or range(self.lanes), flags)
        kind = ir.integer(min(max(bits(served), self.lanes, 16), 32))
        own = _numbers(kind, (1 << lane for lane in list(order) or range(self.lanes)))
        return self.op("icmp eq", self.op("and", self.splat(self.cast("trunc", word, kind), own.type.lanes), own), own)

    def is_full(self, mask: Mask) -> Value:
        return self.op("icmp eq", mask.word, self.all_lanes)

    def shuffle(self, order: Iterable[int], first: Value, second: Value | None = None) -> Value:
        places = list(order)
        if places == list(range(first.type.lanes)):
            return first
        return self.op("shufflevector", first, second or ir.poison(first.type), _numbers(I32, places))

    def joined(self, parts: list[Value]) -> Value:
        """Vectors of one type end to end. If their number is no power of two, the last is repeated."""
        while len(parts) > 1:
            pairs = zip(parts[::2], [*parts[1::2], parts[-1]], strict=False)
            parts = [self.shuffle(range(2 * first.type.lanes), first, second) for first, second in pairs]
        return parts[0]

    def choose(self, *ways: tuple[Iterable[Callable[[], Value]], Callable[[], Value | None]]) -> Value | None:
        """Write the first action that has a condition that holds, and give its result. The last has none."""
        done, results = self.fresh(), dict[str, Value]()
        with self.way(self.label):
            for conditions, action in ways:
                yes, no = self.fresh(), ""
                for condition in conditions:
                    if (holds := condition()) == TRUE:
                        no = ""
                        break
                    self.branch(holds, yes, no := self.fresh(), metadata=LIKELY)
                    self.start(no)
                if not no:
                    self.jump(yes)
                with self.way(yes):
                    result = action()
                    results |= {self.label: result} if result and result.type is not ir.VOID else {}
                    self.jump(done)
                if not no:
                    break
                self.start(no)
        self.start(done)
        return self.phi(results) if results else None

    @contextlib.contextmanager
    def each_bit(self, word: Value) -> Iterator[Value]:
        """A loop over the lanes whose bit is set, lowest first. There must be one."""
        self.store(word, left := self.variable(I32))
        self.jump(loop := self.fresh())
        self.start(loop)
        remaining = self.load(I32, left)
        yield self.call("llvm.cttz", I32, remaining, TRUE)
        self.store(rest := self.op("and", remaining, self.op("add", remaining, -1)), left)
        self.branch(self.op("icmp eq", rest, 0), done := self.fresh(), loop)
        self.start(done)

    def in_turn(self, mask: Mask, step: Step) -> None:
        """Run an opaque step for each active lane."""
        vectors = {each: self.vector(each) for each in step.operands if self.varies(each)}
        arrays = {each: self.in_memory(vectors[each], at) for at, each in enumerate(vectors) if fits_memory(each.type)}
        places = {each: self.variable(self.wide(each.type)) for each in step.results}
        for result, place in places.items():
            self.store(ir.poison(self.wide(result.type)), place)
        with self.each_bit(mask.word) as lane:
            own = {
                each: self.load(each.type, self.gep(each.type, arrays[each], lane))
                if each in arrays
                else self.op("extractelement", vector, lane)
                for each, vector in vectors.items()
            }
            for each in step.code:
                self.add(each.map_operands(lambda operand: own.get(operand, operand)))
            here = self.op("icmp eq", self.splat(lane, self.lanes), self.steps(I32))
            for result, place in places.items():
                old = self.load(self.wide(result.type), place)
                self.vectors[result] = self.op("select", here, self.splat(result, self.lanes), old)
                self.store(self.vectors[result], place)

    def plainly(self, step: Step, *operands: Value) -> Value:
        """A step on other scalars, and without the flags that promise something about them."""
        return self.add(replace(step.model, operands=operands, type=step.results[0].type, name="", flags=()))

    def finished(self) -> Blocks:
        return self.blocks | {"": [*self._variables.values(), *self.blocks[""]]}


def _numbers(kind: Type, numbers: Iterable[int]) -> Value:
    elements = [constant(kind, number) for number in numbers]
    return ir.aggregate(ir.vector(len(elements), kind), elements)
