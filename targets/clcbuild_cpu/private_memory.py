"""Moves large private arrays into each thread's scratch memory, since they could overflow its stack."""

from __future__ import annotations

from dataclasses import replace

from clcbuild.ir import I64, REMOVE, Builder, Function, Instruction, Module, Node, Value, constant
from clcbuild.llvm import Machine
from clcbuild_cpu.items import SCRATCH
from clcbuild_cpu.scratch import Scratch

_BRIEF = "clc.brief"
"""Marks an array that is gone before the next barrier. Inlining keeps the mark."""

_MOST_STACK_BYTES = 32 << 10
"""For one function."""


def has_arrays(function: Function) -> bool:
    return any(each.element.kind == "array" for each in function.find("alloca"))


def without_lifetimes(function: Function) -> Function:
    """Only what is on the stack may have one."""
    return function.rewrite(lambda *_: REMOVE, "@llvm.lifetime.*")


def crowded_functions(module: Module, machine: Machine) -> list[str]:
    """Those that need too much of the stack."""
    kinds = {name: [each.element for each in function.find("alloca")] for name, function in module.functions.items()}
    distinct = sorted({kind for found in kinds.values() for kind in found})
    sizes = dict(zip(distinct, machine.sizes(module, distinct), strict=True))
    return [name for name, found in kinds.items() if sum(sizes[kind] for kind in found) > _MOST_STACK_BYTES]


def brief(array: Instruction) -> Instruction:
    return replace(array, metadata=((_BRIEF, str(Node())),))


def is_brief(array: Instruction) -> bool:
    return bool(array.attachment(_BRIEF))


def marked_brief(function: Function) -> Function:
    """For a function that reaches no barrier."""
    return function.rewrite(lambda array, _: brief(array), "alloca")


def move_to_scratch(function: Function, scratch: Scratch, module: Module, machine: Machine, *, waits: bool) -> Function:
    """Work-items run one after another up to a barrier, so they can share the arrays that do not outlast one."""
    arrays = [each for each in function.find("alloca") if not waits or is_brief(each)]
    sizes = dict(zip(arrays, machine.sizes(module, [each.element for each in arrays]), strict=True))

    def move(array: Instruction, out: Builder) -> Value | None:
        if array not in sizes:
            return None
        return out.offset(SCRATCH, constant(I64, scratch.reserve(sizes[array], array.align)), name=array.name)

    return without_lifetimes(function).rewrite(move, "alloca")
