"""Takes an address apart, into what the lanes share and the few narrow indices in which they differ.

Vectors of pointers are large and slow to work with, and this way a gang seldom needs one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from clcbuild.entry import LOCAL_POINTER
from clcbuild.ir import I8, I32, I64, Value, constant
from clcbuild_cpu.gangs import pitches
from clcbuild_cpu.gangs.progressions import does_not_wrap
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.gangs.writer import TRUE, Progression, Writer
from clcbuild_cpu.items import LOCAL_IDS

_SMALL = 1 << 20
"""A number of elements that cannot carry an index into local or private memory anywhere near 2^31."""


class Term(NamedTuple):
    """An integer, extended to 64 bits, times some bytes."""

    value: Value
    scale: int
    signed: bool = True
    is_small: bool = False
    """Whether it is known to be far from wrapping in the active lanes."""


class Spread(NamedTuple):
    """The lanes' addresses, as `start` and a vector of indices, or as the vector alone if it holds pointers."""

    start: Value | None
    term: Term


@dataclass(frozen=True)
class Address:
    root: Value
    offset: int = 0
    shared: tuple[Term, ...] = ()
    varying: tuple[Term, ...] = ()
    root_stride: int | None = 0
    is_private: bool = False
    """Whether the root is a private variable, of which every lane has a copy."""

    @property
    def is_own(self) -> bool:
        """Whether it is in memory that no other thread touches, and that is small."""
        return self.is_private or self.root.type == LOCAL_POINTER

    @property
    def unit(self) -> int:
        """All its distances from the root are multiples of this."""
        return math.gcd(self.offset, *(each.scale for each in (*self.shared, *self.varying)))

    def interleaved(self, size: int, lanes: int) -> Address:
        """In a private array whose lanes lie side by side for each element of that size."""
        shared, varying = (
            tuple(each._replace(scale=each.scale * lanes) for each in terms) for terms in (self.shared, self.varying)
        )
        return replace(self, offset=self.offset * lanes, shared=shared, varying=varying, root_stride=size)


class Addresses:
    def __init__(self, strides: Strides) -> None:
        self._strides, self._found = strides, dict[Value, Address]()

    def of(self, pointer: Value) -> Address:
        if pointer not in self._found:
            self._found[pointer] = self._parse(pointer)
        return self._found[pointer]

    def _parse(self, pointer: Value) -> Address:
        strides, indices = self._strides, []
        while strides.varies(pointer) and (step := strides.sources[pointer]).op == "getelementptr":
            if len(step.operands) != 2:
                break
            pointer = step.operands[0]
            is_inside = "inbounds" in step.model.flags
            indices.append(Term(step.operands[1], strides.sizes[step.model.element], is_small=is_inside))
        is_private = strides.varies(pointer) and strides.sources[pointer].op == "alloca"
        address = Address(pointer, root_stride=strides.stride(pointer), is_private=is_private)
        pending = [each._replace(is_small=each.is_small and address.is_own) for each in indices if each.scale]
        offset, shared, varying = 0, list[Term](), list[Term]()
        while pending:
            value, scale, signed, _ = term = pending.pop()
            if value.integer is not None:
                offset += scale * (value.integer if signed else value.integer % (1 << value.type.bits))
            elif parts := self.parts(term):
                pending += parts
            elif value == LOCAL_IDS[0]:
                varying.append(Term(value, scale, is_small=address.is_own))
            else:
                (varying if strides.varies(value) else shared).append(term)
        return replace(address, offset=offset, shared=tuple(shared), varying=tuple(varying))

    def parts(self, term: Term) -> list[Term]:
        """Terms that add up to this one in the active lanes, if it can be split."""
        if not (step := self._strides.sources.get(term.value)) or not step.operands:
            return []
        op, flags, width, number = step.op, step.model.flags, term.value.type.bits, step.operands[-1].integer
        first, second = (term._replace(value=each) for each in (step.operands[0], step.operands[-1]))
        if op in ("sext", "zext") and (op == "zext" or term.signed):
            is_small = term.is_small and first.value.type == I32
            return [Term(first.value, term.scale, op == "sext" or "nneg" in flags or is_small, is_small)]
        if term.is_small:  # Parts that are not constant might be large, and cancel.
            if number is None or abs(number) >= _SMALL:
                return []
            if op == "add" or "disjoint" in flags:
                return [first, second]
        if not (width == 64 or "disjoint" in flags or ("nsw" if term.signed else "nuw") in flags):
            return []
        if op in ("add", "sub") or "disjoint" in flags:
            is_worth_it = number is not None or sum(map(self._strides.varies, step.operands)) == 1
            return [first, second._replace(scale=-term.scale) if op == "sub" else second] * is_worth_it
        if op in ("shl", "mul") and number is not None and 0 < number < (width - 1 if op == "shl" else _SMALL):
            scale = term.scale << number if op == "shl" else term.scale * number
            return [first._replace(scale=scale)] * (abs(scale) < _SMALL)
        return []

    def partner(self, address: Address) -> tuple[Term, Value] | None:
        """If the lanes' index is `i ^ shared` for a consecutive `i`, the term for `i` and that shared number."""
        strides = self._strides
        if len(address.varying) != 1 or address.root_stride != 0 or strides.progresses(address.varying[0].value):
            return None
        if (step := strides.sources[address.varying[0].value]).op != "xor":
            return None
        shared, index = sorted(step.operands, key=strides.varies)
        is_one = strides.stride(index) == 1 and not strides.varies(shared)
        return (address.varying[0]._replace(value=index), shared) if is_one else None

    def stride(self, address: Address) -> int | None:
        """In bytes."""
        strides = [self._strides.stride(each.value) for each in address.varying]
        if address.root_stride is None or None in strides:
            return None
        steps = ((stride or 0) * each.scale for stride, each in zip(strides, address.varying, strict=True))
        return address.root_stride + sum(steps)

    def progression(self, address: Address, out: Writer) -> Progression:
        """For one that has a stride, or a partner. With a partner, the lanes take these places in another order."""
        root, terms = out.progression(address.root), []
        checks = [root.even]
        if partner := self.partner(address):
            (term, shared), lanes = partner, out.lanes
            first, even = out.progression(term.value)
            checks += [even, out.op("icmp eq", out.op("and", first, lanes - 1), 0)]
            terms.append(term._replace(value=out.op("xor", first, out.op("and", shared, -lanes))))
        for term in () if partner else address.varying:
            first, even = out.progression(term.value)
            is_safe = term.is_small or first.type == I64 or term.value == LOCAL_IDS[0]
            span = self._strides.span(term.value)
            checks += [even, TRUE if is_safe else does_not_wrap(out, first, span, signed=term.signed)]
            terms.append(term._replace(value=first))
        return Progression(_added(out, root.base, [*address.shared, *terms], address.offset), out.all_of(*checks))

    def has_pitch(self, address: Address) -> bool:
        """Whether the lanes are equally far apart, by a distance that is known only at run time."""
        terms = address.varying
        return len(terms) == 1 and address.root_stride == 0 and pitches.has_pitch(terms[0].value, self._strides)

    def line(self, address: Address, out: Writer) -> pitches.Line:
        """For one that has a pitch, which this gives in bytes."""
        (term,), root = address.varying, out.progression(address.root)
        first, pitch, even = pitches.line(term.value, self._strides, out)
        pitch, extend = out.cast("sext", pitch, I64), "sext" if term.signed else "zext"
        last = out.op("add", out.cast(extend, first, I64), out.op("mul", pitch, out.lanes - 1))
        fits = out.op("icmp eq", last, out.cast(extend, out.cast("trunc", last, first.type), I64))
        base = _added(out, root.base, [*address.shared, term._replace(value=first)], address.offset)
        return pitches.Line(base, out.op("mul", pitch, term.scale), out.all_of(root.even, even, fits))

    def spread(self, address: Address, out: Writer) -> Spread:
        terms = [each._replace(value=out.vector(each.value)) for each in address.varying]
        if address.is_private and address.root_stride:
            terms.append(Term(out.steps(I32), address.root_stride, is_small=True))
        elif self._strides.varies(address.root):
            pointers = _added(out, out.vector(address.root), [*address.shared, *terms], address.offset)
            return Spread(None, Term(pointers, 1))
        start = _added(out, out.progression(address.root).base, address.shared, address.offset)
        if len(terms) == 1 and not (terms[0].is_small and terms[0].scale not in (1, 2, 4, 8)):
            value, scale, signed, _ = terms[0]
            if value.type.scalar.bits < 32:
                value, signed = out.cast("sext" if signed else "zext", value, out.wide(I32)), True
            if value.type.scalar in (I32, I64):
                return Spread(start, Term(value, scale, signed))
        kind = out.wide(I32 if all(each.is_small for each in terms) else I64)
        scale, total = math.gcd(8, *(each.scale for each in terms)), constant(kind, 0)
        for each in terms:
            is_wider = each.value.type.scalar.bits > kind.scalar.bits
            index = out.cast("trunc" if is_wider else "sext" if each.signed else "zext", each.value, kind)
            total = out.op("add", total, out.op("mul", index, each.scale // scale))
        return Spread(start, Term(total, scale))

    def lane_of(self, spread: Spread, index: Value, out: Writer) -> Value:
        """The address for one element of the spread's vector, or for all of them."""
        return _added(out, spread.start, [spread.term._replace(value=index)]) if spread.start else index


def _added(out: Writer, pointer: Value, terms: list[Term] | tuple[Term, ...], offset: int = 0) -> Value:
    for value, scale, signed, _ in terms:
        index = out.cast("sext" if signed else "zext", value, value.type.of(I64))
        pointer = out.gep(I8, pointer, out.op("mul", index, scale) if scale != 1 else index)
    return out.gep(I8, pointer, constant(I64, offset)) if offset else pointer
