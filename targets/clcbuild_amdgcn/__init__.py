"""AMD GCN, CDNA and RDNA GPUs, through HSA code objects that HIP loads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from clcbuild.errors import BuildError
from clcbuild.gpu import GpuTarget
from clcbuild.target import Arch, Lowered, Target, hookimpl
from clcbuild.toolchain import link_shared
from clcbuild_amdgcn import processors
from clcbuild_amdgcn.products import processor_of

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine, NativeModule
    from clcbuild.signatures import Kernel
    from clcbuild.workarounds import Workaround

__all__ = ["Amdgcn"]

_HERE = Path(__file__).parent
#: Without these, clang promises the back end that no atomic operation crosses PCIe, which carries only a few.
_ATOMICS_ANYWHERE = ("-fatomic-fine-grained-memory", "-fatomic-remote-memory")


@dataclass(frozen=True)
class Amdgcn(GpuTarget):
    name = "amdgcn"
    description = "AMD GPUs, as HSA code objects for HIP"
    suffix = ".hsaco"
    overrides = _HERE / "overrides"
    arch_macros = processors.MACROS
    runs_ragged_ranges = True
    intrinsics = "llvm.amdgcn."
    library_arch_tests = "__(?:gfx|GFX[19]|amdgcn_|AMDGCN_[A-Z]|has_builtin)"
    joins = True
    driver = _HERE / "driver.py"
    ships_driver_alone = True
    device_kind = "hip"

    code_object_version: Literal[4, 5, 6] | None = None
    """By default 5, and 6 for generic processors, which need it. Below 6, the default archs are single processors."""
    wave_size: Literal[32, 64] | None = None
    """The work-items of a sub-group. By default 64 up to gfx9, which has no other, and 32 from gfx10 on."""
    xnack: bool | None = None
    """Build only for devices that retry page faults, or only for those that do not. By default, for both."""
    sramecc: bool | None = None
    """Build only for devices with error-correcting SRAM switched on, or only with it off. By default, for both."""
    device_memory_atomics: bool = False
    """Use the quickest atomic instructions, which may lose updates in managed, pinned or another GPU's memory."""

    def archs(self) -> Sequence[Arch]:
        return [self._configure(name) for name in processors.NAMES if not self._conflict(name)]

    def default_archs(self) -> Sequence[str]:
        if self.code_object_version in (None, 6):
            return processors.DEFAULTS
        return [member for name in processors.DEFAULTS for member in processors.members(name) or [name]]

    def arch(self, name: str) -> Arch | None:
        name = name if name in processors.NAMES else processor_of(name)
        if name not in processors.NAMES:
            return None
        if conflict := self._conflict(name):
            raise BuildError(f"{self.name}:{name} {conflict}; change that setting, or list other archs in `targets`")
        return self._configure(name)

    def _conflict(self, name: str) -> str:
        if self.wave_size not in (None, *processors.wave_sizes(name)):
            return f"cannot have wave-size = {self.wave_size}"
        if processors.members(name) and self.code_object_version not in (None, 6):
            return f"cannot have code-object-version = {self.code_object_version}"
        return ""

    def _configure(self, name: str) -> Arch:
        arch = processors.arch(name, self.code_object_version, self.wave_size, self.xnack, self.sramecc)
        if not self.device_memory_atomics:
            arch = replace(arch, clang_flags=(*arch.clang_flags, *_ATOMICS_ANYWHERE))
        return self.with_settings(arch, ["-debug-info-kind=line-tables-only", "-dwarf-version=5"])

    def optimises_alike(self, arch: Arch, other: Arch, units: Iterable[Module]) -> bool:
        from clcbuild_amdgcn import sharing

        if arch.llvm_features or other.llvm_features or self.max_registers:  # These settings go into the IR.
            return False
        return sharing.is_plain(units, packs_floats=arch.optimised_as == processors.PACKING)

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild_amdgcn.lowering import lower

        return Lowered(lower(module, kernels, machine, self))

    def refine(self, module: NativeModule, machine: Machine) -> NativeModule:
        from clcbuild.ir import Module
        from clcbuild_amdgcn import hidden_arguments, indexing, long_blocks, sharing

        mended = Module.parse(str(module))
        hidden_arguments.drop_unused(mended, machine.arch.cpu)
        if machine.arch.cpu == machine.arch.compiled_as:
            sharing.leave_accumulators(mended)
        indexing.narrow(mended)
        long_blocks.divide(mended)
        self.work_around(mended, machine)
        return machine.parse(mended)

    def workarounds(self) -> Sequence[Workaround]:
        from clcbuild_amdgcn.workarounds import WORKAROUNDS

        return WORKAROUNDS

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        return link_shared([self.emit_piece(module, machine)])

    def emit_piece(self, module: NativeModule, machine: Machine) -> bytes:
        from clcbuild_amdgcn.lowering import generate

        return generate(module, machine, sdwa=not self.needs("sub-word-operands"))

    def join(self, pieces: Sequence[bytes], arch: Arch) -> bytes:
        from clcbuild_amdgcn.metadata import with_one_note

        return link_shared(with_one_note(pieces))

    def assembly(self, module: NativeModule, machine: Machine) -> str:
        from clcbuild_amdgcn.lowering import generate

        return generate(module, machine, sdwa=not self.needs("sub-word-operands"), text=True).decode()

    def explain(self, message: str) -> str | None:
        stack = re.search(r"stack frame size \((\d+)\) exceeds limit \((\d+)\) in function '(.*)'", message)
        if stack is None:
            return None
        return f"error: '{stack[3]}' needs {stack[1]} bytes of private memory, and the limit is {stack[2]}"

    def resources(self, binary: bytes) -> Mapping[str, Mapping[str, int]]:
        from clcbuild_amdgcn.metadata import resources

        return resources(binary)


@hookimpl
def clcbuild_targets() -> list[Target]:
    return [Amdgcn()]


@hookimpl
def clcbuild_default_targets() -> list[str]:
    return [Amdgcn.name]
