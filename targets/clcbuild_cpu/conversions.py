"""Gives one value to each conversion of a float that is outside its integer type's range.

LLVM leaves that open, and gangs, single work-items and constant folding would each answer in their own way.
Like GPUs' instructions, it saturates to 32 or 64 bits and makes NaN 0; a narrower type gets the low bits of
an `int`, which is at least 0 if that type is unsigned.
"""

import math

from clcbuild.ir import FLOAT, Builder, Function, Instruction, Module, Value, integer

_FLOORS, _CEILINGS = ("ogt", "oge", "llvm.maxnum"), ("olt", "ole", "llvm.minnum")
"""Choices between a value and a constant that give the constant for NaN."""


def saturate(module: Module) -> None:
    """This must come before any of LLVM's passes that fold constants."""
    module.rewrite(_as_intrinsic, "fptosi", "fptoui")


def expand(module: Module) -> None:
    """On x86-64, LLVM takes a vector apart for the saturating intrinsics. Until now they kept the code short."""
    module.rewrite(_as_selects, "@llvm.fptosi.sat*", "@llvm.fptoui.sat*")


def _as_intrinsic(cast: Instruction, out: Builder) -> Value:
    width = cast.type.scalar.bits
    if width < 32:
        width = 32 if cast.op == "fptosi" else 31
    return out.cast("trunc", out.call(f"llvm.{cast.op}.sat", cast.type.of(integer(width)), *cast.operands), cast.type)


def _bounds(real: Value, function: Function, depth: int = 2) -> tuple[float, float, bool]:
    """Those of a value that has just been clamped, and whether it cannot be NaN."""
    step, unknown = function.definition(real), (-math.inf, math.inf, False)
    if not step or not depth or not step.operands or (bound := step.operands[-1].real) is None or math.isnan(bound):
        return unknown
    test = function.definition(step.operands[0]) if step.op == "select" else None
    how = test.predicate if test and test.operands == step.operands[1:] else step.callee.rpartition(".")[0]
    if how not in (*_FLOORS, *_CEILINGS) or step.flags not in ((), ("tail",)):
        return unknown
    low, high, _ = _bounds(step.operands[-2], function, depth - 1)
    return (bound, max(high, bound), True) if how in _FLOORS else (min(low, bound), bound, True)


def _as_selects(call: Instruction, out: Builder) -> Value:
    (real,), width, is_signed = call.operands, call.type.scalar.bits, call.callee.startswith("llvm.fptosi")
    low, high, is_number = _bounds(real, out.function)
    if real.type.scalar.bits < FLOAT.bits:  # The bounds would not fit.
        real = out.cast("fpext", real, real.type.of(FLOAT))
    least, end = (-(1 << width - 1), 1 << width - 1) if is_signed else (0, 1 << width)
    raised = real if is_number and low >= least else out.op("select", out.op("fcmp ogt", real, least), real, least)
    op = "fptosi" if is_signed or width < 32 else "fptoui"  # The signed instruction is the quicker one.
    whole = out.cast(op, raised, call.type.of(integer(max(32, width))))
    if high >= end:
        whole = out.op("select", out.op("fcmp oge", real, end), end - 1, whole)
    if is_signed and not is_number:
        whole = out.op("select", out.op("fcmp uno", real, 0), 0, whole)
    return out.cast("trunc", whole, call.type)
