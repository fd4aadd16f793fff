"""Tells LLVM's passes what to do with a loop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from clcbuild import ir
from clcbuild.ir import Function, Instruction, Module, Node
from clcbuild_cpu import graphs

Hints = tuple[tuple[str, str], ...]

NO_UNROLLING = "unroll.disable"
NO_REMAINDER = "unroll.runtime.disable"
"""Only a loop of known length may be unrolled."""


def hints(module: Module, hint: str) -> Hints:
    """The metadata for a loop's branch."""
    loop, wish = module.new_reference(), Node((ir.metadata_string(f"llvm.loop.{hint}"),))
    module.set_node(loop, Node((ir.metadata(loop), ir.metadata(wish)), distinct=True))
    return (("llvm.loop", loop),)


def hinted(module: Module, function: Function, choose: Callable[[bool, set[str]], str | None]) -> Function | None:
    """None if it has no loops. `choose` gets whether a loop has hints already, and its callees."""
    blocks = function.blocks_reading("br", "switch", "call")
    successors = {label: block[-1].labels for label, block in blocks.items()}
    loops = graphs.loops(successors, graphs.reverse_postorder(successors))
    for header, body in loops.items():
        latches = [blocks[label] for label in body if header in successors[label]]
        callees = {each.callee for label in body for each in blocks[label]}
        if hint := choose(any(block[-1].attachment("llvm.loop") for block in latches), callees):
            added = hints(module, hint)
            for block in latches:
                block[-1] = _with(block[-1], added)
    return function.with_blocks(blocks) if loops else None


def _with(branch: Instruction, added: Hints) -> Instruction:
    return replace(branch, metadata=(*(each for each in branch.metadata if each[0] != "llvm.loop"), *added))
