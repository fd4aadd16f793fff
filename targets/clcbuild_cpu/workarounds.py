"""The faults of LLVM 22.1's back end for AArch64, and what is done about each. See docs/internals/workarounds.md."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clcbuild.ir import DOUBLE, FLOAT, HALF, I16, Assembly, Builder, Instruction, Module, Value
from clcbuild.workarounds import Workaround

if TYPE_CHECKING:
    from clcbuild.llvm import Machine

_COPY = Assembly("", "=r,0")


def _fence_fused_sums(module: Module, machine: Machine) -> None:
    """All of them, since the back end makes negations of its own."""

    def visit(call: Instruction, b: Builder) -> Value | None:
        if call.type not in (FLOAT, DOUBLE) or not {"nsz", "fast"}.isdisjoint(call.flags):
            return None
        return b.call("llvm.arithmetic.fence", call.type, b.add(call))

    module.rewrite(visit, "@llvm.fma.*", "@llvm.fmuladd.*")


def _make_halves_from_integers(module: Module, machine: Machine) -> None:
    """The back end would see through a plain cast between the two."""

    def visit(cast: Instruction, b: Builder) -> Value | None:
        if cast.type != HALF:
            return None
        return b.cast("bitcast", b.call("", I16, b.cast("bitcast", cast.operands[0], I16), asm=_COPY), HALF)

    module.rewrite(visit, "bitcast")


WORKAROUNDS = (
    Workaround(
        "negated-fma",
        "On AArch64, `-fma(a, b, c)` becomes `fnmadd`, which gives +0 and not -0 where the terms cancel.",
        "Fence each fused sum, which takes no instruction.",
        _fence_fused_sums,
    ),
    Workaround(
        "half-from-bytes",
        "On AArch64, LLVM aborts on a `half` that is made from a vector of two bytes.",
        "Pass the bits through an integer register.",
        _make_halves_from_integers,
    ),
    Workaround(
        "unoptimised-fma",
        "On AArch64, the selector of instructions for unoptimised code rounds `fma` of halves twice.",
        "Give unoptimised code to the optimising code generator.",
        upstream=(98389,),
    ),
)
