"""Brings a work-item's function into the form that suits gangs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from clcbuild import ir
from clcbuild.ir import FLOAT, I32, I64, PTR, REMOVE, Builder, Function, Instruction, Module, Value, affixed, constant
from clcbuild.llvm import Machine
from clcbuild_cpu import line_tables, loop_hints
from clcbuild_cpu.barriers import SUSPEND
from clcbuild_cpu.effort import size_tester
from clcbuild_cpu.gangs import high_words
from clcbuild_cpu.private_memory import has_arrays

#: These follow `barriers.PREPARING_PASSES`, and give the form that `Flow` takes.
PREPARING_PASSES = ("post_order_function_attributes", "lower_switch", "loop_simplify", "lcssa", "instruction_namer")

_UNROLLING_PASSES = ("loop_rotate", "loop_unroll", "sccp", "instruction_combine", "simplify_cfg")
_PROMOTING_PASSES: tuple[str, ...] = ("sroa", "instruction_combine", "simplify_cfg")

_MOST_LINES = 6000
"""Past this, a kernel takes too long to compile twice."""
_MOST_FILLED = 64
"""The elements of a private array that are set or copied one by one."""


def flatten(module: Module, items: Iterable[str]) -> list[str]:
    """Have all that they call inlined into those work-item functions that stay small enough. Returns those.

    They get copies of their callees, so that the other kernels do not grow.
    """
    inlined = {name for name, function in module.functions.items() if "noinline" not in function.attributes}
    is_under = size_tester(module)
    small = [item for item in items if is_under(item, _MOST_LINES)]
    reached = module.reachable(small, lambda function: function.name in inlined)
    copies = {name: affixed(name, "flat.") for name in reached[len(small) :] if name in inlined}
    changes = {f"@{name}": f"@{copy}" for name, copy in copies.items()}
    for name, copy in copies.items():
        module.add(replace(module.functions[name].substituted(changes), name=copy).inlined())
    for name in small:
        module.add(module.functions[name].substituted(changes))
    return small


def simplified(module: Module, item: Function, machine: Machine) -> Function:
    """With its short loops unrolled, and as few private variables as can be. LLVM does neither for a gang."""
    result = _unrolled(module, item, machine, as_asked=False)
    if has_arrays(result) and any(each.attachment("llvm.loop") for each in item.find("br")):
        result = _unrolled(module, item, machine, as_asked=True)
    result = result.rewrite(_by_elements, "@llvm.memset.*", "@llvm.memcpy.*")
    result = result.rewrite(high_words.keep_wide, "or i64").rewrite(_as_casts, "ashr i64", "and i64")
    return result.rewrite(high_words.keep_wide, "shl i64")


def _unrolled(module: Module, item: Function, machine: Machine, *, as_asked: bool) -> Function:
    """`#pragma unroll` suits a GPU's many registers. It is followed only if that may dissolve a private array."""

    def choose(has_hints: bool, callees: set[str]) -> str | None:
        if SUSPEND in callees:  # Each copy of a barrier would need its own loop over the group.
            return loop_hints.NO_UNROLLING
        return None if as_asked and has_hints else loop_hints.NO_REMAINDER

    alone = module.extract([item.name])
    if not (looping := loop_hints.hinted(alone, item, choose)) and not item.has("alloca"):
        return item
    alone.add((looping or item).rewrite(_as_integer, "load", "store"))
    unrolling = _UNROLLING_PASSES * (2 if has_arrays(item) else bool(looping))
    # Any other first pass would undo `_as_integer`.
    passes = ("sroa", *unrolling, *_PROMOTING_PASSES, *PREPARING_PASSES)
    # In the same context, LLVM would rename the struct types.
    return line_tables.taken_back(item, Machine(machine.arch, optimise=True).transform(alone, passes), module)


def _as_integer(access: Instruction, out: Builder) -> Value | None:
    """x86-64 returns two floats as a double, and LLVM only takes that apart if the parts are integers."""
    if access.address.type != PTR or access.flags:
        return None
    if access.type == FLOAT:
        return out.cast("bitcast", out.load(I32, access.address, align=access.align), FLOAT, name=access.name)
    if access.operands[0].type == FLOAT:
        out.store(out.cast("bitcast", access.operands[0], I32), access.address, align=access.align)
        return REMOVE
    return None


def _by_elements(call: Instruction, out: Builder) -> Value | None:
    """Only a private array that is used element by element can have its lanes side by side."""
    target, source, size = call.operands[:3]
    array = out.function.definition(target)
    while array and array.op == "getelementptr":
        array = out.function.definition(array.address)
    if not array or array.op != "alloca" or size.integer is None:
        return None
    element = array.element
    while element.length:
        element = element.element
    step, is_copy = element.bits // 8, source.type.kind == "pointer"
    if (
        not step
        or size.integer % step
        or size.integer > step * _MOST_FILLED
        or not (is_copy or source.integer is not None)
    ):
        return None
    kind = ir.integer(element.bits)
    for offset in range(0, size.integer, step):
        if is_copy:
            value = out.load(kind, out.offset(source, constant(I64, offset)), align=1)
        else:
            value = constant(kind, int.from_bytes(bytes([(source.integer or 0) % 256]) * step, "little"))
        out.store(value, out.offset(target, constant(I64, offset)), align=1)
    return REMOVE


def _as_casts(last: Instruction, out: Builder) -> Value | None:
    """LLVM spells an `int` that was made from a `size_t` with 64-bit shifts or masks, which hide that it is narrow."""
    value, number = last.operands[0], last.operands[1].integer
    if last.type != I64 or number is None:
        return None
    if last.op == "and":
        return out.cast("zext", out.cast("trunc", value, I32), I64) if number == 2**32 - 1 else None
    source, added = out.function.definition(value), 0
    if source and source.op == "add" and (added := source.operands[1].integer or 1) % 2**32 == 0:
        source = out.function.definition(source.operands[0])
    if not source or source.op != "shl" or source.operands[1].integer != 32 or not 0 < number <= 32:
        return None
    narrow = out.cast("trunc", source.operands[0], I32)
    wide = out.cast("sext", out.op("add", narrow, added >> 32) if added else narrow, I64)
    return out.op("shl", wide, 32 - number) if number < 32 else wide
