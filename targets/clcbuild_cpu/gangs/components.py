"""Splits vectors and structs into scalars, since a gang's vectors run across its work-items."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from clcbuild.ir import I8, I32, I64, Builder, Value, constant, integer, poison
from clcbuild_cpu.gangs.steps import MOST_COMPONENTS, OPAQUE, Code, Step, Unsupported, bits


def split(code: Code) -> Code:
    splitter = _Splitter()
    code = {label: [new for old in block for new in splitter.split(old)] for label, block in code.items()}
    return {label: [each.resolved(splitter.aliases) for each in block] for label, block in code.items()}


def _is_compound(value: Value) -> bool:
    return value.type.kind in ("vector", "struct")


class _Splitter(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.aliases: dict[Value, Value] = {}
        self._components: dict[Value, Sequence[Value]] = {}

    def fresh(self) -> str:
        """These names end up beside those that the gang's own builder makes up."""
        return f"{super().fresh()}.part"

    def split(self, whole: Step) -> list[Step]:
        if not any(map(_is_compound, (*whole.results, *whole.operands))):
            return [whole]
        self.instructions.clear()
        results = tuple(part for value in whole.results for part in self._parts(value))
        operands = [self._parts(value) for value in whole.operands]
        everything = replace(whole, results=results, operands=tuple(part for parts in operands for part in parts))
        if whole.op in OPAQUE:
            self._pack_and_unpack(whole)
            return [replace(everything, code=tuple(self.instructions))]
        if whole.op in ("load", "store"):
            parts = results or operands[0]
            if any(bits(part.type) not in (8, 16, 32, 64) for part in parts):
                raise Unsupported("it has a vector of odd integers in memory")
            is_vector, size = (whole.results or whole.operands)[0].type.lanes, len(parts) * bits(parts[0].type)
            if is_vector and bits(parts[0].type) < 32 and (size == 16 or not size % 32):
                return self._in_words(whole, parts, size)
            if is_vector and len(parts) <= MOST_COMPONENTS:  # These stay together.
                return [everything]
            self._access_each(whole, parts)
        elif (moved := self._move(whole, operands, results)) is not None:
            self.aliases.update(zip(results, moved, strict=True))
        else:
            return [
                replace(whole, results=(result,), operands=tuple(parts[index % len(parts)] for parts in operands))
                for index, result in enumerate(results)
            ]
        return list(map(Step.of, self.instructions))

    def _parts(self, value: Value) -> Sequence[Value]:
        if not _is_compound(value):
            return [value]
        if value not in self._components:
            kinds = value.type.members or [value.type.element] * value.type.lanes
            parts = [Value(kind, f"%{self.fresh()}") for kind in kinds] if value.is_local else value.elements
            if parts is None:
                raise Unsupported(f"it has the constant {value}")
            self._components[value] = parts
        return self._components[value]

    def _pack_and_unpack(self, opaque: Step) -> None:
        """Its code builds the vectors that it takes, and takes apart those that it gives."""
        packed = {each: self.gather(each.type, self._parts(each)) for each in filter(_is_compound, opaque.operands)}
        for each in opaque.code:
            self.add(each.map_operands(lambda operand: packed.get(operand, operand)))
        for result in filter(_is_compound, opaque.results):
            for index, part in enumerate(self._parts(result)):
                self.extract(result, index, name=part.text)

    def _in_words(self, whole: Step, parts: Sequence[Value], size: int) -> list[Step]:
        """Shifts take narrow components apart more quickly than shuffles do."""
        words = [Value(integer(min(size, 32)), f"%{self.fresh()}") for _ in range(max(1, size // 32))]
        if whole.op == "load":
            self._access_each(whole, words)
            self.aliases.update(zip(parts, self._regroup(words, parts), strict=True))
        else:  # One component that is poison must not spoil the others.
            self._access_each(whole, self._regroup([self.op("freeze", each) for each in parts], words))
        return list(map(Step.of, self.instructions))

    def _access_each(self, whole: Step, parts: Sequence[Value]) -> None:
        offset = 0
        for part in parts:
            size = bits(part.type) // 8
            offset += -offset % size
            place = self.gep(I8, whole.operands[-1], constant(I64, offset))
            if whole.op == "load":
                self.load(part.type, place, name=part.text)
            else:
                self.store(part, place)
            offset += size

    def _move(self, whole: Step, operands: list[Sequence[Value]], results: Sequence[Value]) -> list[Value] | None:
        """The results of a step that only rearranges."""
        first = operands[0]
        if whole.op == "bitcast" and len(first) != len(results):
            return self._regroup(first, results)
        if whole.op == "shufflevector":
            both = [*first, *operands[1]]
            return [poison(first[0].type) if each.integer is None else both[each.integer] for each in operands[2]]
        if not whole.op.startswith(("extract", "insert")):
            return None
        index = constant(I32, whole.model.indices[0]) if whole.model.indices else whole.operands[-1]

        def choose(place: int, there: Value, otherwise: Value) -> Value:
            if index.integer is not None:
                return there if index.integer == place else otherwise
            return self.op("select", self.op("icmp eq", index, place), there, otherwise)

        if whole.op.startswith("insert"):
            return [choose(place, whole.operands[1], part) for place, part in enumerate(first)]
        found = first[0]
        for place, part in enumerate(first[1:], start=1):
            found = choose(place, part, found)
        return [found]

    def _regroup(self, sources: Sequence[Value], results: Sequence[Value]) -> list[Value]:
        """The same bits in parts of another size, the lowest first."""
        old, new = bits(sources[0].type), bits(results[0].type)
        if max(old, new) % min(old, new):
            raise Unsupported("it has a cast that cuts across components")
        words, kind = [self.cast("bitcast", each, integer(old)) for each in sources], integer(new)
        regrouped = []
        for start in range(0, new * len(results), new):
            word = words[start // old]
            if old > new:
                word = self.cast("trunc", self.op("lshr", word, start % old) if start % old else word, kind)
            else:
                word = self.cast("zext", word, kind)
                for at in range(old, new, old):
                    word = self.op("or", word, self.op("shl", self.cast("zext", words[(start + at) // old], kind), at))
            regrouped.append(self.cast("bitcast", word, results[0].type))
        return regrouped
