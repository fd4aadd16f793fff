"""The GPU targets, made to give notes with their binaries. The instructions are the same as without.

Machine code does not say which variable an access is for, or that it is volatile, or which memory a barrier orders.
So the program is compiled with line tables; `marks` adds to them what the optimiser would lose; and `numbering` then
replaces the line of each instruction that can fault by the number of a note about it.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from clcbuild.target import Arch, Lowered, Target
from clcbuild.toolchain import link_shared
from clcbuild_amdgcn import Amdgcn
from clcbuild_emulator import notes
from clcbuild_nvptx import Nvptx
from clcbuild_r600 import R600

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine, NativeModule
    from clcbuild.signatures import Kernel

_LINE_FLAGS = ("-debug-info-kind=line-directives-only", "-dwarf-version=4", "-fdebug-compilation-dir=.")
#: Where LLVM merges two instructions it keeps the line of one, and not line 0.
_KEEPING_LINES = "-pick-merged-source-locations"


class _Traced(Target):
    """This comes before a GPU target among a class's bases."""

    def _with_lines(self, arch: Arch) -> Arch:
        return replace(arch, program_flags=(*arch.program_flags, *_LINE_FLAGS))

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild_emulator.tracing import marks

        entries = marks.add(module, kernels)
        lowered = super().lower(module, kernels, machine)  # type: ignore[safe-super]
        marks.add_to_entries(lowered.module, entries)
        machine.set_option(f"{_KEEPING_LINES}=1")  # For the optimiser, which runs between this and `refine`.
        return lowered

    def refine(self, module: NativeModule, machine: Machine) -> NativeModule:
        machine.set_option(f"{_KEEPING_LINES}=0")
        return super().refine(module, machine)

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        return _with_notes(super().emit, module, machine)  # type: ignore[safe-super]

    def resources(self, binary: bytes) -> Mapping[str, Mapping[str, int]]:
        return {}


@contextlib.contextmanager
def _generating(machine: Machine) -> Iterator[None]:
    """Without the second option, an instruction that has no line would seem to have that of the one before."""
    options = (_KEEPING_LINES, "1", "0"), ("-use-unknown-locations", "Enable", "Default")
    for name, wanted, _ in options:
        machine.set_option(f"{name}={wanted}")
    try:
        yield
    finally:
        for name, _, usual in options:
            machine.set_option(f"{name}={usual}")


def _with_notes(emit: Callable[[NativeModule, Machine], bytes], module: NativeModule, machine: Machine) -> bytes:
    from clcbuild.ir import Module
    from clcbuild_emulator.tracing import numbering, places

    numbered = numbering.Numbering(Module.parse(str(module)), machine)
    with machine.parse(numbered.module) as native, _generating(machine):
        with places.frames(machine, wanted=numbered.objects.has_private) as frames:
            code = emit(native, machine)
        offsets = places.offsets(native, numbered.objects, frames)
    return notes.pack(code, [numbered.notes(offsets)])


@dataclass(frozen=True)
class TracedNvptx(_Traced, Nvptx):
    def _configure(self, arch: Arch) -> Arch:
        return self._with_lines(super()._configure(arch))


@dataclass(frozen=True)
class TracedAmdgcn(_Traced, Amdgcn):
    def _configure(self, name: str) -> Arch:
        return self._with_lines(super()._configure(name))

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        code, pieces = notes.unpack(self.emit_piece(module, machine))
        return notes.pack(link_shared([code]), pieces)

    def emit_piece(self, module: NativeModule, machine: Machine) -> bytes:
        return _with_notes(super().emit_piece, module, machine)

    def join(self, pieces: Sequence[bytes], arch: Arch) -> bytes:
        objects, noted = zip(*map(notes.unpack, pieces), strict=True)
        return notes.pack(super().join(objects, arch), [piece for each in noted for piece in each])


@dataclass(frozen=True)
class TracedR600(_Traced, R600):
    def archs(self) -> Sequence[Arch]:
        return [self._with_lines(arch) for arch in super().archs()]


def traced(target: Target) -> Target:
    """With the same settings."""
    kind = {each.name: each for each in (TracedNvptx, TracedAmdgcn, TracedR600)}[target.name]
    return kind(**{field.name: getattr(target, field.name) for field in dataclasses.fields(target)})
