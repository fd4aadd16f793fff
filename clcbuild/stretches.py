"""Cuts long blocks into stretches, so that the time to generate their code stays in proportion to their length.

LLVM's schedulers compare each access with all the others that they might move it past. Its strength reduction and its
merging of a GPU's accesses compare each address with all that are made from the same value.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from clcbuild.ir import I8, I32, Builder, Function, Instruction, Module, Value, constant

__all__ = ["cut"]

_LONG, _STRETCH = 2000, 500
"""In instructions of IR. A stretch is long enough to hide any latency."""
_FEWEST_USES = 16
"""For which a stretch gets a copy."""
_SUMS = ("getelementptr", "add", "sub", "or", "mul", "shl")
_CASTS = ("sext", "zext", "trunc")

_Hide = Callable[[Value, Builder], Value]


def longest(module: Module) -> int:
    """The instructions of its longest block, or 0 if that is too short to be cut."""
    return max(map(_longest, module.functions.values()), default=0)


def _longest(function: Function) -> int:
    most = max(map(len, function.blocks_reading().values())) if function.size > _LONG else 0
    return most if most > _LONG else 0


def cut(module: Module, hide: Callable[[Value, Builder], Value], boundary: Sequence[Instruction] = ()) -> list[str]:
    """Put `boundary` between the stretches of optimised IR's long blocks. Returns the functions that had one.

    `hide` copies an `i32` so that the back end does not know it. With that, each stretch makes its addresses from
    copies of its own.
    """
    chosen = list(filter(_longest, module.functions.values()))
    for function in chosen:
        module.add(_with_stretches(function, boundary, hide))
    return [function.name for function in chosen]


def _with_stretches(function: Function, boundary: Sequence[Instruction], hide: _Hide) -> Function:
    blocks, out = function.blocks, Builder(function)
    for label, block in blocks.items():
        if len(block) > _LONG:
            first = sum(each.op == "phi" for each in block) + _STRETCH
            blocks[label] = block[:first]
            for start in range(first, len(block), _STRETCH):
                stretch = block[start : start + _STRETCH]
                blocks[label] += [*boundary, *_with_copies(stretch, start, hide, out)]
    return function.with_blocks(blocks)


def _with_copies(stretch: list[Instruction], number: int, hide: _Hide, out: Builder) -> list[Instruction]:
    """A copy is the value plus a hidden zero. `number` tells that from the other zeros, which LLVM would merge."""
    sums, own = {each.name: each for each in _address_arithmetic(stretch)}, {each.name for each in stretch}
    uses = Counter(value for each in sums.values() for value in each.operands if value.is_local)
    shared = [each for each in uses if uses[each] >= _FEWEST_USES and each.text not in own and not each.type.lanes]
    if not shared:
        return stretch
    written = len(out.instructions)
    zero = out.op("xor", hide(constant(I32, number), out), number)
    copies = {value: _plus(value, zero, sums.values(), out) for value in shared}
    renewed = (each.map_operands(lambda old: copies.get(old, old)) if each.name in sums else each for each in stretch)
    return [*out.instructions[written:], *renewed]


def _address_arithmetic(stretch: list[Instruction]) -> Iterator[Instruction]:
    wanted: set[Value] = set()
    for each in reversed(stretch):
        if each.op == "getelementptr" or (each.op in (*_SUMS, *_CASTS) and each.result in wanted):
            wanted.update(each.operands)
            if each.op in _SUMS:
                yield each


def _plus(value: Value, zero: Value, sums: Iterable[Instruction], out: Builder) -> Value:
    if value.type.kind != "pointer":
        return out.op("add nuw nsw", value, out.cast("zext" if value.type.bits > 32 else "trunc", zero, value.type))
    # A step of another type than the rest would have the workaround `mixed-elements` rewrite them all.
    steps = (each for each in sums if each.op == "getelementptr" and each.operands[-1].is_local)
    element = next((each.element for each in steps if each.address == value), I8)
    return out.gep(element, value, zero, flags=("inbounds",))
