"""Divides the long blocks of optimised IR, since several steps of code generation take the square of their length."""

from __future__ import annotations

from clcbuild import stretches
from clcbuild.ir import I32, REMOVE, Builder, Instruction, Module, Value, Variable, constant

_BOUNDARY = Instruction("call", callee="clc.boundary")
_ZERO = Variable("clc.zero", I32, constant(I32, 0), flags=("internal",))


def divide(module: Module) -> bool:
    """Returns whether it had any."""
    if divided := bool(stretches.cut(module, _hidden, [_BOUNDARY])):
        module.add(_ZERO)
        module.rewrite(_loop_once, f"@{_BOUNDARY.callee}")
    return divided


def _hidden(value: Value, out: Builder) -> Value:
    return out.op("add", value, out.load(I32, _ZERO.address, flags=("volatile",)))


def _loop_once(_: Instruction, out: Builder) -> Value:
    """LLVM would undo a plain jump."""
    out.jump(again := out.fresh())
    out.start(again)
    out.branch(out.op("icmp ne", _hidden(constant(I32, 0), out), 0), again, rest := out.fresh())
    out.start(rest)
    return REMOVE
