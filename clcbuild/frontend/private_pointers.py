"""Mends clang's IR for targets whose private pointers are not their generic ones, as AMD's.

Clang gives a parameter or a temporary a generic address, and then uses that where the source has a private pointer,
as in `private int *p = &parameter` or a lambda's `[&]`. Stored, it overruns its place. Other uses are invalid IR.
"""

from __future__ import annotations

import functools
import re
from dataclasses import replace

from clcbuild.ir import PTR, Builder, Function, Instruction, Module, Type, Value

#: Makes clang print a module that it would otherwise stop at, with the words `BROKEN`.
UNVERIFIED, BROKEN = "-disable-llvm-verifier", "Broken module found"

_GENERIC_BYTES = 8


def mended(ir: str, *, is_broken: bool) -> str:
    if not (is_broken or _may_store_one(ir)):
        return ir
    module = Module.parse(ir)
    module.rewrite(functools.partial(_fit_to_place, module), "store ptr")
    if is_broken:
        module.rewrite(_fit_to_type, "bitcast", "icmp", "select", "ret")
        for function in list(module.functions.values()):
            module.add(_with_fitting_phis(function))
    return str(module)


def _may_store_one(ir: str) -> bool:
    """Few programs store a generic pointer and also have places for private ones. The rest are not even parsed."""
    if "store ptr %" not in ir or not (alloca := re.search(r"= alloca .*, (addrspace\(\d+\))\n", ir)):
        return False
    private, head = f"ptr {alloca[1]}", ir[: ir.find("\ndefine ")]
    return private in head or f"x {private}]" in ir or re.search(r"store ptr %.*, align 4\b", ir) is not None


def _fit_to_place(module: Module, store: Instruction, b: Builder) -> Instruction | None:
    value, address = store.operands
    if value.type != PTR:
        return None
    held = _held_at(address, b.function, module)
    is_private = held == module.stack_pointer if held else store.align < _GENERIC_BYTES
    return replace(store, operands=(_as(value, module.stack_pointer, b), address)) if is_private else None


def _held_at(address: Value, function: Function, module: Module) -> Type | None:
    """The type of pointer that a variable, a member or an element has, if the address shows it."""
    source = function.definition(address)
    if source and source.op == "addrspacecast":
        return _held_at(source.operands[0], function, module)
    if not source or source.op not in ("alloca", "getelementptr"):
        return None
    kind = source.element
    for index in source.operands[2:]:
        kind = module.resolve(kind).member(index.integer or 0)
    return kind if kind.kind == "pointer" else None


def _as(value: Value, kind: Type, b: Builder) -> Value:
    return b.cast("addrspacecast", value, kind)


def _fit_to_type(old: Instruction, b: Builder) -> Instruction | Value | None:
    if not old.operands or old.operands[-1].type.kind != "pointer":
        return None
    *others, last = old.operands
    if old.op == "bitcast":
        return _as(last, old.type, b)
    if old.op == "icmp" and last.text.startswith("ptr"):  # It is printed with a type only if that differs.
        last = Value.parse(last.text)
    return replace(old, operands=(*others, _as(last, others[-1].type if others else b.function.result, b)))


def _with_fitting_phis(function: Function) -> Function:
    blocks, b = function.blocks, Builder(function)

    def arriving(value: Value, label: str) -> Value:
        source = function.definition(value)
        if not source or source.type == value.type:
            return value
        cast = _as(source.result, value.type, b)
        blocks[label].insert(-1, b.instructions.pop())
        return cast

    for block in blocks.values():
        for at, phi in enumerate(block):
            if phi.op == "phi" and phi.type.kind == "pointer":
                block[at] = replace(phi, operands=tuple(map(arriving, phi.operands, phi.labels)))
    return function.with_blocks(blocks)
