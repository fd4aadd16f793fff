"""NVIDIA GPUs, through PTX that the CUDA driver loads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from clcbuild.errors import BuildError, unknown
from clcbuild.gpu import REGISTERS, GpuTarget
from clcbuild.runtime.abi import LAUNCH
from clcbuild.target import Arch, Lowered, Target, hookimpl
from clcbuild_nvptx import processors

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine, NativeModule
    from clcbuild.options import Options
    from clcbuild.signatures import Kernel
    from clcbuild.workarounds import Workaround

__all__ = ["Nvptx"]

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Nvptx(GpuTarget):
    name = "nvptx"
    description = "NVIDIA GPUs, as PTX for the CUDA driver"
    suffix = ".ptx"
    overrides = _HERE / "overrides"
    driver = _HERE / "driver.py"
    ships_driver_alone = True
    device_kind = "cuda"
    arch_macros = processors.MACROS
    runs_ragged_ranges = True
    intrinsics = "llvm.nvvm."
    library_arch_tests = r"__(?:CUDA_ARCH|CLC_SM\b|has_builtin)"
    parameter_bytes: ClassVar[int] = 4096
    """The most that a launch can pass to any arch."""
    own_parameter_bytes: ClassVar[int] = LAUNCH.size

    cubin: tuple[str, ...] = ()
    """Archs to build machine code for too, which loads without compiling. This needs `clcbuild[cubin]`."""
    ptx_version: str | None = None
    """The least PTX version to write, such as `"7.8"`, for built-ins that need a later one."""

    def archs(self) -> Sequence[Arch]:
        return [self._configure(arch) for arch in processors.ARCHS]

    def _configure(self, arch: Arch) -> Arch:
        if self.ptx_version is not None:
            versions = {f"{number // 10}.{number % 10}": number for number in processors.PTX_VERSIONS}
            if self.ptx_version not in versions:
                raise BuildError(unknown("PTX version", self.ptx_version, versions))
            version = max(versions[self.ptx_version], processors.ptx_version(arch))
            arch = replace(arch, llvm_features=processors.features_for(version))
        # Line tables proper would mark the PTX for debugging, and ptxas would not optimise it.
        return self.with_settings(arch, ["-debug-info-kind=line-directives-only"])

    def settings_from(self, options: Options) -> Mapping[str, int]:
        most = options.vendor_numbers.get("-cl-nv-maxrregcount")
        # NVIDIA's compiler too brings the number into range, and takes 0 for no limit.
        registers = {"max-registers": min(max(most, REGISTERS[0]), REGISTERS[1])} if most else {}
        return {**super().settings_from(options), **registers}

    def extra_archs(self) -> Sequence[Arch]:
        if not self.cubin:
            return ()
        from clcbuild_nvptx.cubin import cubin_arch

        archs = {arch.name: arch for arch in self.archs()}
        for name in self.cubin:
            if name not in archs:
                raise BuildError(unknown("cubin arch", name, archs))
        return [cubin_arch(archs[name]) for name in self.cubin]

    def default_archs(self) -> Sequence[str]:
        # PTX runs on every later GPU; sm_80 adds instructions that the library uses.
        return "sm_60", "sm_80"

    def optimises_alike(self, arch: Arch, other: Arch, units: Iterable[Module]) -> bool:
        """From sm_60 to sm_90 it knows them apart only by their instructions for 16-bit floats."""
        functions = (function for unit in units for function in unit.functions.values())
        is_related = 60 <= processors.capability(arch.cpu) <= 90
        return is_related and not any(each.may_have("half") or each.may_have("bfloat") for each in functions)

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild_nvptx.lowering import lower

        return Lowered(lower(module, kernels, machine, self))

    def refine(self, module: NativeModule, machine: Machine) -> NativeModule:
        from clcbuild import stretches
        from clcbuild.ir import Module
        from clcbuild_nvptx import division, indexing, members

        machine.adopt(module)  # This undoes the data layout of `indexing.prepare`.
        refined = Module.parse(str(module))
        division.approximate(refined)
        indexing.narrow(refined)
        refined = members.fill_in(refined, machine)
        if machine.arch.cpu == "sm_50":
            division.round_roots(refined)
        stretches.cut(refined, indexing.opaque)
        self.work_around(refined, machine)
        return machine.parse(refined)

    def workarounds(self) -> Sequence[Workaround]:
        from clcbuild_nvptx.workarounds import WORKAROUNDS

        return WORKAROUNDS

    def assembly(self, module: NativeModule, machine: Machine) -> str:
        from clcbuild_nvptx.loading import finish
        from clcbuild_nvptx.workarounds import keep_subnormal_halves

        ptx = machine.assembly(module)
        return finish(keep_subnormal_halves(ptx) if self.needs("flushed-halves") else ptx, machine.arch)

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        from clcbuild_nvptx import cubin, inline_assembly, limits

        ptx = self.assembly(module, machine)
        limits.check(ptx, machine.arch, self.parameter_bytes, self.own_parameter_bytes)
        if isinstance(machine.arch, cubin.Cubin):
            return cubin.assemble(ptx, machine.arch, optimise=machine.level > 0, line_info=self.line_info)
        if inline_assembly.is_in(ptx):
            cubin.verify(ptx, machine.arch)
        return ptx.encode()

    def explain(self, message: str) -> str | None:
        if "Circular dependency found in global variable set" in message:
            return (
                "error: in PTX, the initial value of a program-scope variable cannot lead back to that variable; "
                "store indices in place of those pointers"
            )
        lacking = re.search(r"Cannot select: intrinsic %llvm\.(nvvm\.\S+)", message)
        return (
            lacking and f"error: this arch, or its `ptx-version`, lacks the built-in __{lacking[1].replace('.', '_')}"
        )

    def resources(self, binary: bytes) -> Mapping[str, Mapping[str, int]]:
        from clcbuild_nvptx.resources import of_cubin, of_ptx

        return of_cubin(binary) if binary.startswith(b"\x7fELF") else of_ptx(binary.decode(errors="replace"))


@hookimpl
def clcbuild_targets() -> list[Target]:
    return [Nvptx()]


@hookimpl
def clcbuild_default_targets() -> list[str]:
    return [Nvptx.name]
