"""The CPU, through native libraries that need no C library."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from clcbuild.target import Arch, Lowered, Target, hookimpl
from clcbuild.workarounds import MendingTarget, Workaround
from clcbuild_cpu import platforms

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine, NativeModule
    from clcbuild.options import Options
    from clcbuild.signatures import Kernel

__all__ = ["Cpu"]

_HERE = Path(__file__).parent
_LINE_FLAGS: tuple[str, ...] = ("-debug-info-kind=line-tables-only", "-dwarf-version=4", "-fdebug-compilation-dir=.")


class Vectors(NamedTuple):
    """What an arch's vector instructions offer."""

    bits: int
    is_x86: bool
    """Whether it has AVX2's gathers and masked stores."""
    is_avx512: bool = False
    """Whether it has mask registers, and four times the room in its others."""
    at_any_cost: bool = False
    """Whether to use them even where that seems slower."""


#: The processors that run work-items in gangs.
_VECTORS = {
    "x86-64-v3": Vectors(256, is_x86=True),
    "x86-64-v4": Vectors(256, is_x86=True, is_avx512=True),
    "generic": Vectors(128, is_x86=False),
}


@dataclass(frozen=True)
class Cpu(MendingTarget):
    name = "cpu"
    description = "x86-64 and AArch64 processors, as native libraries"
    suffix = ".so"
    overrides = _HERE / "overrides"
    primitives = frozenset(
        {
            "__clc_suspend",
            "__clc_is_local",
            "__clc_is_private",
            "__clc_lanes_board",
            "__clc_sub_group_size",
            "__clc_take_turns",
        }
    )
    arch_macros = platforms.MACROS
    joins = True
    runs_ragged_ranges = True
    driver = _HERE / "driver.py"
    device_kind = "cpu"

    gangs: Literal["auto", "always", "never"] = "auto"
    """Which kernels are vectorised across work-items: those estimated to gain, all that can be, or none."""
    sub_group_size: Literal[1, 2, 4, 8, 16, 32, 64] | None = None
    """The work-items of a sub-group. By default 1, which is by far the quickest, unless a kernel needs more."""
    line_info: bool = False
    """Record source lines for debuggers and profilers, such as gdb and perf, in libraries for Linux."""

    def archs(self) -> Sequence[Arch]:
        flags = _LINE_FLAGS if self.line_info else ()
        if self.sub_group_size is not None:
            # The library asks each kernel for its size, so only the program's macro changes.
            flags += ("-U__CLC_SUB_GROUP_SIZE", f"-D__CLC_SUB_GROUP_SIZE={self.sub_group_size}")
        return [replace(arch, program_flags=(*arch.program_flags, *flags)) for arch in platforms.ARCHS]

    def settings_from(self, options: Options) -> Mapping[str, bool]:
        return {"line-info": True} if "-g" in options.words else {}

    def default_archs(self) -> Sequence[str]:
        return platforms.default_names()

    def arch(self, name: str) -> Arch | None:
        return super().arch(platforms.full_name(name))

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild_cpu import line_tables
        from clcbuild_cpu.lowering import lower

        if self.line_info:
            line_tables.detach(module)
        vectors = _VECTORS.get(machine.arch.cpu) if machine.vectorises("work-items") and self.gangs != "never" else None
        vectors = vectors and vectors._replace(at_any_cost=self.gangs == "always")
        return lower(module, kernels, machine, vectors, self.sub_group_size)

    def refine(self, module: NativeModule, machine: Machine) -> NativeModule:
        from clcbuild.ir import Module
        from clcbuild_cpu import line_tables, long_blocks

        was_divided = long_blocks.divide(refined := Module.parse(str(module)))
        if is_arm := _is_arm(machine):
            self.work_around(refined, machine)
        if self.line_info:
            line_tables.attach(refined)
        return machine.parse(refined) if was_divided or is_arm or self.line_info else module

    def workarounds(self) -> Sequence[Workaround]:
        from clcbuild_cpu.workarounds import WORKAROUNDS

        return WORKAROUNDS

    def _retarget(self, module: NativeModule, machine: Machine) -> Machine:
        """Hand the module to the code generator for its arch's operating system, and return that."""
        # Not through `-global-isel=0`: that cannot be taken back, and the worker's next job may be for SPIR-V.
        optimise = machine.level > 0 or (_is_arm(machine) and self.needs("unoptimised-fma"))
        generator = type(machine)(platforms.native(machine.arch), optimise)
        generator.adopt(module)
        return generator

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        return self.join([self.emit_piece(module, machine)], machine.arch)

    def emit_piece(self, module: NativeModule, machine: Machine) -> bytes:
        from clcbuild_cpu.linking import generate

        return generate(module, machine.arch, self._retarget(module, machine))

    def join(self, pieces: Sequence[bytes], arch: Arch) -> bytes:
        from clcbuild_cpu.linking import link

        return link(pieces, arch, keep_lines=self.line_info)

    def warm_up(self, arch: Arch) -> None:
        from clcbuild_cpu import linking, lowering  # noqa: F401

        linking.with_support([], platforms.native(arch))

    def assembly(self, module: NativeModule, machine: Machine) -> str:
        from clcbuild_cpu.linking import assembly

        return assembly(module, self._retarget(module, machine))


def _is_arm(machine: Machine) -> bool:
    return machine.arch.triple.startswith("aarch64")


@hookimpl
def clcbuild_targets() -> list[Target]:
    return [Cpu()]


@hookimpl(trylast=True)
def clcbuild_default_targets() -> list[str]:
    return [Cpu.name]
