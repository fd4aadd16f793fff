"""Steers optimised IR around the faults in LLVM's back end for AArch64."""

from clcbuild.ir import DOUBLE, FLOAT, HALF, I16, Assembly, Builder, Instruction, Module, Value

_COPY = Assembly("", "=r,0")


def avoid(module: Module) -> None:
    module.rewrite(_fenced, "@llvm.fma.*", "@llvm.fmuladd.*")
    module.rewrite(_from_integer, "bitcast")


def _fenced(call: Instruction, out: Builder) -> Value | None:
    """`-fma(a, b, c)` would become `fnmadd`, which gives +0 and not -0 where the terms cancel.

    The back end makes negations of its own, so every fused sum gets a fence. That takes no instruction.
    """
    if call.type not in (FLOAT, DOUBLE) or not {"nsz", "fast"}.isdisjoint(call.flags):
        return None
    return out.call("llvm.arithmetic.fence", call.type, out.add(call))


def _from_integer(cast: Instruction, out: Builder) -> Value | None:
    """It aborts on a half that is made from a vector, and would see through a plain cast between the two."""
    if cast.type != HALF:
        return None
    return out.cast("bitcast", out.call("", I16, out.cast("bitcast", cast.operands[0], I16), asm=_COPY), HALF)
