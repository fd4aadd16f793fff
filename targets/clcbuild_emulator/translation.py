"""Makes a native library from GPU binaries. This runs in workers."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from dataclasses import replace

from clcbuild.llvm import Machine
from clcbuild.target import Arch, Origin
from clcbuild_cpu import Cpu
from clcbuild_cpu.platforms import native
from clcbuild_emulator import notes, routines
from clcbuild_emulator.program import Program


def translate(
    target: str, arch: str, binaries: Sequence[Origin], host: Arch, without_checks: Sequence[str] = ()
) -> bytes:
    """The subpackage of `target`'s name has `translate(binary, arch, program)`, and its own routines."""
    machine = Machine(native(host), optimise=False)
    program = Program(target, machine.arch, without_checks)
    for binary in binaries:
        content, pieces = notes.unpack(binary.content)
        program.sites.read(pieces, binary.sources)
        importlib.import_module(f"clcbuild_emulator.{target}").translate(
            replace(binary, content=content), arch, program
        )
    with machine.parse(str(program)) as module:
        machine.adopt(module)
        code = machine.object(module)
    return Cpu().join([code, *(routines.compiled(path, machine.arch) for path in program.files())], host)
