"""Does bfloat16's operations in floats and integers, apart from those that the arch has instructions for.

LLVM would call library functions for some, round others twice, and keep loops from being vectorised. Each operation
here rounds once, to nearest. A float has over twice the digits, so rounding its result again changes nothing.
"""

from __future__ import annotations

import functools
from collections.abc import Collection
from dataclasses import replace

from clcbuild.ir import DOUBLE, FLOAT, I16, I32, Builder, Instruction, Module, Type, Value

_BFLOAT = Type("bfloat")
_OPERATIONS = ("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp", "fpext", "fptrunc", "fptosi", "fptoui")
_FROM_INTEGERS = ("sitofp", "uitofp")
#: The intrinsics that are computed in floats. Any other is left to the back end.
_INTRINSICS = (
    *("fmuladd", "fma", "fabs", "copysign", "sqrt", "minnum", "maxnum", "minimum", "maximum", "is.fpclass"),
    *("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"),
)
_FAST_MATH = frozenset(["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"])
_SIGN, _QUIET, _HALF_A_PLACE = 0x8000, 0x400000, 0x8000
#: An integer is cut to this many digits: fewer than a float has, and enough to round by.
_KEPT_DIGITS = 16


def lower(module: Module, native: Collection[str]) -> Module:
    """`native` is `Arch.bfloat_instructions`. Without any, bfloat16 is also stored and passed as an integer."""
    calls = (f"@llvm.{name}.*" for name in _INTRINSICS)
    module.rewrite(functools.partial(_lowered, native), *_OPERATIONS, *_FROM_INTEGERS, *calls)
    module.rewrite(functools.partial(_printable, native), "@printf")
    if native or any(_has_bfloat(each) for each in module.find("@llvm.*", "call asm", "atomicrmw")):
        return module
    for name, declared in module.declarations.items():
        kinds = (declared.result, *(each.type for each in declared.parameters))
        if name.startswith("llvm.") and any(kind.scalar == _BFLOAT for kind in kinds):
            module.remove(name)
    module.rewrite(_without_fast_math, "select", "phi", "call")
    return module.with_bfloat_as_bits()


def _printable(native: Collection[str], call: Instruction, b: Builder) -> Instruction:
    """C does not promote a bfloat16, and two bytes would be printed as a half."""
    return call.map_operands(lambda each: _Arithmetic(native, b).widen(each) if each.type == _BFLOAT else each)


def _has_bfloat(instruction: Instruction) -> bool:
    return any(kind.scalar == _BFLOAT for kind in (instruction.type, *(each.type for each in instruction.operands)))


def _without_fast_math(old: Instruction, _: Builder) -> Instruction | None:
    """An integer may not have these flags."""
    if _BFLOAT not in old.type or _FAST_MATH.isdisjoint(old.flags):
        return None
    return replace(old, flags=tuple(flag for flag in old.flags if flag not in _FAST_MATH))


def _lowered(native: Collection[str], old: Instruction, b: Builder) -> Value | None:
    if not _has_bfloat(old):
        return None
    arithmetic = _Arithmetic(native, b)
    name, first = old.callee.split(".")[1] if old.callee else old.op, old.operands[0]
    if name in _FROM_INTEGERS:
        return arithmetic.narrow(_integer_to_float(first, b, signed=name == "sitofp"))
    if name == "fptrunc":
        return arithmetic.narrow(first if first.type.scalar == FLOAT else _to_odd_float(first, b))
    if name == "fpext":
        return b.cast("fpext", arithmetic.widen(first), old.type)
    if name in native:
        return None
    if name == "fneg":
        return b.cast("bitcast", b.op("xor", _bits(first, b), _SIGN), old.type)
    operands = [arithmetic.widen(each) if each.type.scalar == _BFLOAT else each for each in old.operands]
    if name == "fmuladd":  # Fused in a float, it would be rounded twice and so be neither of its two meanings.
        product = arithmetic.widen(arithmetic.narrow(b.op("fmul", *operands[:2], flags=old.flags)))
        return arithmetic.narrow(b.op("fadd", product, operands[2], flags=old.flags))
    kind = old.type.of(FLOAT) if old.type.scalar == _BFLOAT else old.type
    callee = old.callee.rpartition(".")[0]
    wide = b.add(replace(old, name="", type=kind, operands=tuple(operands), callee=callee, metadata=()))
    return wide if kind == old.type else arithmetic.narrow(wide)


class _Arithmetic:
    """The conversions between bfloat16 and float."""

    def __init__(self, native: Collection[str], builder: Builder) -> None:
        self._native, self._builder = native, builder

    def widen(self, x: Value) -> Value:
        b = self._builder
        if "fpext" in self._native:
            return b.cast("fpext", x, x.type.of(FLOAT))
        return b.cast("bitcast", b.op("shl", b.cast("zext", _bits(x, b), x.type.of(I32)), 16), x.type.of(FLOAT))

    def narrow(self, x: Value) -> Value:
        b = self._builder
        if "fptrunc" in self._native:
            return b.cast("fptrunc", x, x.type.of(_BFLOAT))
        bits = b.cast("bitcast", x, x.type.of(I32))
        is_odd = b.op("and", b.op("lshr", bits, 16), 1)
        rounded = b.op("add", b.op("add", bits, _HALF_A_PLACE - 1), is_odd)
        chosen = b.op("select", b.op("fcmp uno", x, 0), b.op("or", bits, _QUIET), rounded)
        return b.cast("bitcast", b.cast("trunc", b.op("lshr", chosen, 16), x.type.of(I16)), x.type.of(_BFLOAT))


def _bits(x: Value, b: Builder) -> Value:
    return b.cast("bitcast", x, x.type.of(I16))


def _to_odd_float(x: Value, b: Builder) -> Value:
    """The odd one of the floats around a double, which rounds on as the double itself would."""
    x = b.cast("fptrunc", x, x.type.of(DOUBLE))
    nearest, words = b.cast("fptrunc", x, x.type.of(FLOAT)), x.type.of(I32)
    size, got = (b.call("llvm.fabs", x.type, each) for each in (x, b.cast("fpext", nearest, x.type)))
    inner = b.op("sub", b.cast("bitcast", nearest, words), b.cast("zext", b.op("fcmp ogt", got, size), words))
    return b.cast("bitcast", b.op("or", inner, b.cast("zext", b.op("fcmp one", got, size), words)), nearest.type)


def _integer_to_float(x: Value, b: Builder, *, signed: bool) -> Value:
    """A float that rounds on as the integer itself would. Its last digit tells whether any after it is set."""
    kind, no = x.type.of(FLOAT), Value.parse("i1 false")
    if x.type.scalar.bits <= _KEPT_DIGITS:
        return b.cast("sitofp" if signed else "uitofp", x, kind)
    size = b.call("llvm.abs", x.type, x, no) if signed else x
    all_dropped = (1 << x.type.scalar.bits - _KEPT_DIGITS) - 1
    dropped = b.op("lshr", all_dropped, b.call("llvm.ctlz", x.type, b.op("or", size, 1), no))
    sticky = b.op("or", size, b.op("add", b.op("and", size, dropped), dropped))
    result = b.cast("uitofp", b.op("and", sticky, b.op("xor", dropped, -1)), kind)
    return b.op("select", b.op("icmp slt", x, 0), b.op("fneg", result), result) if signed else result
