"""Divides a gang's integers, for which processors have no vector instructions. No lane can trap."""

from __future__ import annotations

from clcbuild.ir import DOUBLE, I32, Function, Module, Value
from clcbuild_cpu.gangs.writer import Writer

_NUDGE = 1 + 2**-45
"""Lifts a quotient past its roundings, which are below 2^-51 of it. The next integer is at least 2^-32 of it away."""


def divide(module: Module, out: Writer, op: str, dividend: Value, divisor: Value) -> Value:
    above = out.vector(dividend)
    if dividend.type.bits <= 32:
        return _in_doubles(out, op, above, out.vector(divisor) if out.varies(divisor) else divisor)
    if (name := f"clc.{op}.{out.lanes}x{dividend.type}") not in module.functions:
        module.add(_wide_divider(name, op, above, Writer(out.lanes)))
    return out.call(name, above.type, above, out.vector(divisor))


def _in_doubles(out: Writer, op: str, dividend: Value, divisor: Value) -> Value:
    """That is exact for 32 bits. A scalar divisor takes one division for all the lanes."""
    above, below = (out.cast(f"{op[0]}itofp", each, each.type.of(DOUBLE)) for each in (dividend, divisor))
    if divisor.type.lanes:
        real = out.op("fdiv", above, below)
    else:
        real = out.op("fmul", above, out.splat(out.op("fdiv", _NUDGE, below), out.lanes))
        divisor = out.splat(divisor, out.lanes)
    quotient = out.cast(f"fpto{op[0]}i", real, dividend.type)
    return out.op("sub", dividend, out.op("mul", divisor, quotient)) if op.endswith("rem") else quotient


def _wide_divider(name: str, op: str, model: Value, out: Writer) -> Function:
    """Most are of a `size_t` that holds a small number."""
    parameters = [Value(model.type, "%dividend"), Value(model.type, "%divisor")]
    above, below = (out.op("freeze", each) for each in parameters)
    negates = out.op("icmp eq", below, -1 if op[0] == "s" else 0)
    below = out.op("select", out.op("or", negates, out.op("icmp eq", below, 0)), 1, below)
    if op == "sdiv":
        above = out.op("select", negates, out.op("sub", 0, above), above)

    def are_small() -> Value:
        return out.op("icmp eq", out.word(out.op("icmp uge", out.op("or", above, below), 1 << 31)), 0)

    def narrow() -> Value:
        halves = (out.cast("trunc", each, out.wide(I32)) for each in (above, below))
        return out.cast("zext", _in_doubles(out, f"s{op[1:]}", *halves), model.type)

    result = out.choose(([are_small], narrow), ([], lambda: out.op(op, above, below)))
    assert result
    out.ret(result)
    attributes = ("noinline", "nounwind", "willreturn", "memory(none)")
    return Function.define(name, model.type, parameters, out.finished(), "internal", attributes)
