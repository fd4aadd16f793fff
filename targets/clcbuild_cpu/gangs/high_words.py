"""Does arithmetic on the upper word of a double where it lies.

The math functions take that word out, change it and put it back. That is free on a GPU, but shuffles a vector twice.
"""

from __future__ import annotations

from clcbuild.ir import I32, I64, Builder, Function, Instruction, Value, constant

_UPPER = -1 << 32
_DEEPEST = 6
_WORD_BY_WORD = ("add", "sub", "and", "or", "xor")


def keep_wide(shift: Instruction, out: Builder) -> Value | None:
    """For a `shl`, which may be what puts a word back."""
    source, amount = out.function.definition(shift.operands[0]), shift.operands[1].integer or 0
    if (
        shift.type != I64
        or not 32 <= amount < 64
        or not source
        or source.op != "zext"
        or source.operands[0].type != I32
    ):
        return None
    ends = set(_ends(source.operands[0], out.function, _DEEPEST))
    narrow = [each for each in ends if not _whole(each, out.function)]
    if len(narrow) > 1 or len(narrow) == len(ends):
        return None
    return out.op("shl", _raised(source.operands[0], out, _DEEPEST), amount - 32)


def _inputs(step: Instruction | None, depth: int) -> tuple[Value, ...]:
    """Those that have to be raised to raise its result. None if it is to be raised as it is."""
    if not step or not depth:
        return ()
    if step.op in ("shl", "lshr") and 0 < (step.operands[1].integer or 0) < 32:
        return step.operands[:1]
    return step.operands[1:] if step.op == "select" else step.operands * (step.op in _WORD_BY_WORD)


def _ends(word: Value, function: Function, depth: int) -> list[Value]:
    inputs = _inputs(function.definition(word), depth)
    return [end for each in inputs for end in _ends(each, function, depth - 1)] if inputs else [word] * word.is_local


def _whole(word: Value, function: Function) -> Value | None:
    """The 64 bits that it is the lower half of."""
    step = function.definition(word)
    return step.operands[0] if step and step.op == "trunc" and step.operands[0].type == I64 else None


def _raised(word: Value, out: Builder, depth: int) -> Value:
    """The word in the upper half of 64 bits, with zeros below."""
    step = out.function.definition(word)
    if word.integer is not None:
        return constant(I64, word.integer << 32)
    if not step or not (raised := [_raised(each, out, depth - 1) for each in _inputs(step, depth)]):
        return out.op("shl", _whole(word, out.function) or out.cast("zext", word, I64), 32)
    if step.op == "select":
        return out.op("select", step.operands[0], *raised)
    if step.op in _WORD_BY_WORD:
        return out.op(step.op, *raised)
    return out.op("and", out.op(step.op, *raised, step.operands[1].integer or 0), _UPPER)
