"""Finds the source line behind a failure in LLVM, which knows none, and keeps LLVM's dumps from the user.

Each unusual instruction of the program is built alone, until one fails in the same way.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from clcbuild import ir
from clcbuild.builtins.variant_ir import VariantIr
from clcbuild.errors import BuildError
from clcbuild.ir import Instruction, Module
from clcbuild.project.plan import Variant
from clcbuild.signatures import kernel_functions
from clcbuild.source import Generated
from clcbuild.target import Spec

_MOST_TRIED = 40
_LINE_FLAGS = ("-debug-info-kind=line-tables-only", "-fdebug-compilation-dir=.")
_PROBE = Generated("probe", "kernel void probe(global void *memory) {}")
#: What clang writes for ordinary code.
_USUAL = tuple(f"llvm.{name}" for name in ("fmuladd", "lifetime", "memcpy", "memset", "assume", "expect", "stack"))
_WIDE = "`long long` and constants such as 1ULL have 128 bits in OpenCL C; write `long` and 1UL"
_LONG_DOUBLE = "`long double` and constants such as 1.0L are not OpenCL C; write `double` and 1.0"
_TYPES = {"i128": _WIDE, "fp128": _LONG_DOUBLE, "x86_fp80": _LONG_DOUBLE}

_DUMP = re.compile(r"\s*#\d+ |.*PLEASE submit|Stack dump|.*<U\+0000>|\s+\|\s*\^?$|\d+ errors? generated|\s*$")
_NO_INSTRUCTION = re.compile(r"Cannot select: (?:t\d+|0x\w+): \S+ = ([\w:]+).*?(?:\nIn function: \S+|\Z)", re.DOTALL)
_REFUSAL = re.compile(r"error: LLVM stopped:\n(?:LLVM ERROR|error): (.*?)(?:\n\(the worker ended.*\))?", re.DOTALL)
_PLACE = re.compile(r"<unknown>:0:0: |<stdin>:\d+:\d+: |in function \S+ .*\): | at line \d+$")


def condensed(message: str) -> str:
    """An error of LLVM's without its listings of internal state."""
    message = "\n".join(_PLACE.sub("", line) for line in message.splitlines() if not _DUMP.match(line))
    message = _NO_INSTRUCTION.sub(r"LLVM has no instruction for '\1' on this arch", message)
    return f"error: {refusal[1]}" if (refusal := _REFUSAL.fullmatch(message)) else message


def located(
    error: str, variant: Variant, spec: Spec, units: Callable[[Variant], VariantIr], build: Callable[[str], object]
) -> str:
    """`error` with the line that causes it, if one does so alone. `build` takes IR through the jobs of `spec`."""
    with contextlib.suppress(BuildError):
        if not any(_suspects(Module.parse(units(variant).program(spec).ir))):
            return error
        options = replace(variant.options, program_flags=variant.options.program_flags + _LINE_FLAGS)
        module = Module.parse(units(replace(variant, options=options)).program(spec).ir)
        empty = replace(variant, sources=(), generated=_PROBE, defines=(), runtime_defines={})
        frame = units(empty).program(spec).ir
        probes: dict[str, tuple[Instruction, str]] = {}
        for instruction, advice in _suspects(module):
            if len(probes) < _MOST_TRIED:
                probes.setdefault(_alone(instruction, Module.parse(frame)), (instruction, advice))
        for probe, (instruction, advice) in probes.items():
            try:
                build(probe)
            except BuildError as again:
                if _causes(str(again)) <= _causes(error):
                    # A target's own refusal says more than our advice, and LLVM's says less.
                    details = f"\n{error}" if instruction.asm or "LLVM" not in error else ""
                    return f"{_place(instruction, module)}error: {advice}{details}"
    return error


def _suspects(module: Module) -> Iterator[tuple[Instruction, str]]:
    """The instructions that a back end may refuse, each with what to say of it."""
    live = module.reachable(kernel.name for kernel in kernel_functions(module))
    for each in (each for name in live if name in module.functions for each in module.functions[name].find()):
        if each.asm:
            yield each, "check this assembly's text, and that each operand has the type of its constraint"
        elif each.callee.startswith("llvm.") and not each.callee.startswith(_USUAL):
            yield each, f"this arch lacks {each.callee}; call a function of OpenCL C, such as sin for __builtin_sin"
        elif each.op not in ("call", "phi", "ret", "switch", "load", "store", "getelementptr"):
            kinds = (each.type, *(operand.type for operand in each.operands))
            yield from ((each, f"this arch lacks this operation: {_TYPES[kind]}") for kind in _TYPES if kind in kinds)


def _alone(instruction: Instruction, frame: Module) -> str:
    """`frame`, with a kernel that does only this, on values that the optimiser cannot know."""
    (kernel,) = kernel_functions(frame)
    memory, builder = kernel.parameters[0].value, ir.Builder()
    operands = tuple(
        builder.load(each.type, memory, flags=("volatile",)) if each.is_local or "@" in each.text else each
        for each in instruction.operands
    )
    result = builder.add(replace(instruction, operands=operands, name="", attributes=(), metadata=()))
    if result.type is not ir.VOID:
        builder.store(result, memory, flags=("volatile",))
    builder.ret()
    frame.add(kernel.with_blocks(builder.blocks))
    return str(frame.extract([kernel.name]))


def _causes(error: str) -> set[str]:
    """The lines that say what went wrong, without the numbers that depend on the code around it."""
    lines = [line for line in error.splitlines() if re.search("(?i)error|assertion|unreachable", line)]
    return {re.sub(r"\d+", "", line) for line in lines or [error]}


def _place(instruction: Instruction, module: Module) -> str:
    def fields(reference: str | None) -> dict[str, str]:
        node = module.node(reference) if reference else None
        return dict(node.fields) if node else {}

    location = fields(instruction.attachment("dbg"))
    name = fields(fields(location.get("scope")).get("file")).get("filename")
    return f"{ir.unquote(name)}:{location['line']}:{location.get('column', 1)}: " if name else ""
