"""Finds where code generation has put the local and private variables, which a binary does not say."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence

from clcbuild import ir
from clcbuild.llvm import Machine, NativeModule
from clcbuild_emulator.notes import Variable
from clcbuild_emulator.tracing.addresses import size_of
from clcbuild_emulator.tracing.objects import Objects, as_symbol

#: What `numbering` calls a private variable in the debug information.
PRIVATE_NAME = "clc.object."

#: A worker's standard error is a file, which is read only if LLVM aborts.
_LOG = 2
_REMARKS = "-pass-remarks-analysis"
_SLOT = re.compile(rf"Offset: \[SP\+(\d+)\].*((?:\n +{PRIVATE_NAME}.*)+)")


@contextlib.contextmanager
def frames(machine: Machine, *, wanted: bool) -> Iterator[dict[int, int]]:
    """Afterwards it has each private variable's offset by its number. LLVM prints them, and llvmlite cannot ask."""
    offsets: dict[int, int] = {}
    if not (wanted and stat.S_ISREG(os.fstat(_LOG).st_mode)):
        yield offsets
        return
    start = os.lseek(_LOG, 0, os.SEEK_CUR)
    machine.set_option(f"{_REMARKS}=stack-frame-layout")
    try:
        yield offsets
    finally:
        machine.set_option(f"{_REMARKS}=^$")
    with open(_LOG, "r+b", closefd=False) as log:
        log.seek(start)
        printed = log.read().decode(errors="replace")
        log.truncate(log.seek(start))
    for offset, names in _SLOT.findall(printed):
        offsets |= {int(number): int(offset) for number in re.findall(rf"{PRIVATE_NAME}(\d+)", names)}


def offsets(generated: NativeModule, objects: Objects, private: Mapping[int, int]) -> dict[str, dict[int, int]]:
    """For each kernel. `generated` is the module as the code generator's own passes have left it."""
    structs = {each.name: each for each in generated.global_variables if each.name.startswith("llvm.amdgcn.")}
    found = {}
    for kernel in (each.name for each in objects.kernels):
        variables = objects.of_kernel(kernel)
        found[kernel] = {each.number: private[each.number] for each in variables if each.number in private}
        # The struct is at address 0, unless functions that are called have local variables too.
        if (
            struct := structs.get(f"llvm.amdgcn.kernel.{as_symbol(kernel)}.lds")
        ) and "llvm.amdgcn.module.lds" not in structs:
            members = [ir.Type(str(each).partition(" = ")[0]) for each in struct.global_value_type.elements]
            found[kernel] |= _in_struct(members, [each for each in variables if each.space == "local"], objects)
    return found


def _in_struct(members: Sequence[ir.Type], variables: Sequence[Variable], objects: Objects) -> dict[int, int]:
    """LLVM gathers an AMD kernel's local variables in a struct. Those that are alike go in the order of their names."""
    declared = objects.module.variables
    waiting = sorted(variables, key=lambda each: as_symbol(each.symbol).encode())
    alignments = {
        (declared[each.symbol].type, max(declared[each.symbol].align, min(each.size, 16))) for each in waiting
    }
    if len(alignments) > len({kind for kind, _ in alignments}):
        return {}
    found, end = {}, 0
    for member in members:
        alike = [each for each in waiting if declared[each.symbol].type == member]
        if alike and members.count(member) > sum(declared[each.symbol].type == member for each in variables):
            return {}  # Some padding looks like a variable.
        if alike:
            waiting.remove(alike[0])
            found[alike[0].number] = end
        elif member.element != ir.I8:
            return {}
        end += alike[0].size if alike else size_of(member)
    return {} if waiting else found
