"""Keeps AArch64's back end from negating the operands of a fused sum in place of its result.

It makes `fnmadd` of `-fma(a, b, c)`. That computes `-a * b - c`, which is +0 and not -0 where the terms cancel.
"""

from clcbuild.ir import DOUBLE, FLOAT, Builder, Instruction, Module, Value


def fence(module: Module) -> None:
    """All of them, since the back end makes negations of its own. A fence takes no instruction."""
    module.rewrite(_fenced, "@llvm.fma.*", "@llvm.fmuladd.*")


def _fenced(call: Instruction, out: Builder) -> Value | None:
    if call.type not in (FLOAT, DOUBLE) or not {"nsz", "fast"}.isdisjoint(call.flags):
        return None
    return out.call("llvm.arithmetic.fence", call.type, out.add(call))
