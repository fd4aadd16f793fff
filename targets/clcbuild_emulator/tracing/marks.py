"""Notes in a program's line tables what the optimiser is about to lose, such as the flags of a barrier."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence

from clcbuild import ir
from clcbuild.ir import Builder, Instruction, Module, Node
from clcbuild.mangling import split_symbol
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild_emulator.tracing import neighbours, returns, unwritten
from clcbuild_emulator.tracing.lines import Lines, attached
from clcbuild_emulator.vocabulary import Trait

#: A mark beside the traits. A load that the optimiser takes out of a condition loses it with its line.
ASKED_FOR = 1 << 16
#: The kind of metadata on an entry point that lists the numbers of its `__local` parameters.
LOCALS = "clc.locals"
#: The kind that has the name of a local variable that nothing writes, and the `Frame` of a read of it.
UNWRITTEN = "clc.unwritten"

_LOCAL_FENCE = 1
_BARRIERS = ("barrier", "work_group_barrier", "sub_group_barrier")
_OLD_ATOMIC = re.compile(r"atom(?:ic)?_(?:add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)")
#: `memory_scope_work_item`, `_work_group` and `_sub_group`.
_WITHIN_GROUP = (0, 1, 4)


def add(module: Module, kernels: Sequence[Kernel]) -> dict[str, dict[str, str]]:
    """Returns the metadata for each kernel's entry point."""
    lines = Lines(module)
    _mark_instructions(module, lines)
    entries, commitments = {}, returns.Commitments(module)
    for kernel in kernels:
        parameters = enumerate(kernel.signature.parameters)
        nodes = {LOCALS: Node(tuple(ir.constant(ir.I32, at) for at, each in parameters if each.kind == abi.LOCAL))}
        if commitments.mark(kernel.function):
            nodes[returns.COMMITS] = Node()
        if found := next(unwritten.reads(module, kernel.function), None):
            frame = lines.frames(found[1].attachment("dbg"))[0]
            nodes[UNWRITTEN] = Node(tuple(ir.metadata_string(str(each)) for each in (found[0], *frame)))
        entries[kernel.signature.name] = {kind: lines.define(str(node)) for kind, node in nodes.items()}
    return entries


def _mark_instructions(module: Module, lines: Lines) -> None:
    finder = neighbours.Finder(lines)
    load_mark = ASKED_FOR if any(not each.is_constant for each in module.variables.values()) else 0

    def mark(numbers: Mapping[Instruction, int], instruction: Instruction, _: Builder) -> Instruction | None:
        if instruction.op == "call":
            return lines.marked(instruction, _traits_of_call(instruction))
        return lines.marked(instruction, numbers.get(instruction, 0) | (load_mark if instruction.op == "load" else 0))

    names = {name: split_symbol(name)[0] for name in module.symbols()}
    calls = [f"@{symbol}" for symbol, name in names.items() if name in _BARRIERS or name.startswith("atom")]
    for function in [each for each in module.functions.values() if "dbg" in each.attachments]:
        numbers = finder.marks(function)
        selectors = [*calls, "@llvm.memcpy.*", *["load"] * bool(load_mark), *{each.op for each in numbers}]
        marked = function.rewrite(functools.partial(mark, numbers), *selectors)
        module.add(marked.rewrite(_at_its_load, "extractelement", "shufflevector"))
    finder.add_table(module)


def add_to_entries(module: Module, entries: Mapping[str, Mapping[str, str]]) -> None:
    for name, attachments in entries.items():
        entry = module.functions[name]
        module.add(entry.with_attachments({**entry.attachments, **attachments}))


def _at_its_load(part: Instruction, builder: Builder) -> Instruction | None:
    """LLVM may load only the parts of a vector that are used, and gives each load the line of that use."""
    whole = builder.function.definition(part.operands[0])
    while whole and whole.op == "shufflevector":
        whole = builder.function.definition(whole.operands[0])
    location = whole and (whole.op == "load" or "vload" in whole.callee) and whole.attachment("dbg")
    return attached(part, "dbg", location) if location else None


def _traits_of_call(call: Instruction) -> int:
    name, mangled = split_symbol(call.callee)
    if name.startswith("llvm.memcpy"):
        return Trait.COPIES.value
    if name in _BARRIERS:
        # The context may come before the flags.
        flags = next(each for each in call.operands if each.type.kind == "integer").integer
        if flags is None:
            return 0
        return Trait.SKIPS_LOCAL.value * (not flags & _LOCAL_FENCE) | Trait.SKIPS_GLOBAL.value * (flags <= _LOCAL_FENCE)
    if _OLD_ATOMIC.fullmatch(name):
        return Trait.ACQUIRES.value
    is_scoped = "memory_scope" in mangled and call.operands[-1].integer in _WITHIN_GROUP
    return Trait.IS_GROUP_SCOPED.value if is_scoped else 0
