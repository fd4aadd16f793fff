"""Does arithmetic on the upper word of a double where it lies.

The math functions take that word out, change it and put it back. That is free on a GPU, but shuffles a vector twice.
"""

from __future__ import annotations

import itertools

from clcbuild.ir import I32, I64, Builder, Function, Instruction, Value, constant

_UPPER = -1 << 32
_DEEPEST = 6
_WORD_BY_WORD = ("add", "sub", "and", "or", "xor")


def keep_wide(last: Instruction, out: Builder) -> Value | None:
    """For a `shl`, which may be what puts a word back, or an `or` that joins the lower word to that."""
    if last.type != I64:
        return None
    if last.op == "shl":
        word, amount = _shifted_word(last, out.function)
        return word and out.op("shl", _raised(word, out, _DEEPEST), amount - 32)
    for upper, lower in itertools.permutations(map(out.function.definition, last.operands)):
        if upper and lower and upper.op == "shl" and lower.op == "and" and lower.operands[1].integer == ~_UPPER:
            word, amount = _shifted_word(upper, out.function)
            if word and amount == 32:
                return _replaced(word, lower.operands[0], out, _DEEPEST)
    return None


def _shifted_word(shift: Instruction, function: Function) -> tuple[Value | None, int]:
    """The word that it moves to the upper half, if that is worth raising, and the distance."""
    source, amount = function.definition(shift.operands[0]), shift.operands[1].integer or 0
    if not 32 <= amount < 64 or not source or source.op != "zext" or source.operands[0].type != I32:
        return None, 0
    ends = set(_ends(source.operands[0], function, _DEEPEST))
    narrow = [each for each in ends if not _whole(each, function)]
    return (None, 0) if len(narrow) > 1 or len(narrow) == len(ends) else (source.operands[0], amount)


def _replaced(word: Value, whole: Value, out: Builder, depth: int) -> Value:
    """`whole` with that upper word. Most often the word is its own, a little changed."""
    step, wide = out.function.definition(word), _whole(word, out.function)
    shift = wide and out.function.definition(wide)
    if shift and shift.op == "lshr" and shift.operands == (whole, constant(I64, 32)):
        return whole
    if step and depth and step.op == "select":
        return out.op(
            "select", step.operands[0], *(_replaced(each, whole, out, depth - 1) for each in step.operands[1:])
        )
    if step and depth and step.op in ("add", "sub", "or", "xor"):
        first, second = step.operands
        if step.op != "sub" and _whole(second, out.function):
            first, second = second, first
        return out.op(step.op, _replaced(first, whole, out, depth - 1), _raised(second, out, depth - 1))
    return out.op("or", _raised(word, out, depth), out.op("and", whole, ~_UPPER))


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
