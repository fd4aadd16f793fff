"""The settings and checks that GPU targets have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from clcbuild.errors import BuildError
from clcbuild.ir import Builder, Instruction, Module, Value
from clcbuild.options import Options, parse_options
from clcbuild.runtime.abi import MAX_LOCAL_SIZE
from clcbuild.target import Arch
from clcbuild.workarounds import MendingTarget

if TYPE_CHECKING:
    from clcbuild.llvm import Machine
    from clcbuild.signatures import Kernel

__all__ = ["REGISTERS", "GpuTarget", "check_kernels", "divide_by_element", "variable_sizes"]

#: The least and the greatest value of `max-registers`.
REGISTERS = (24, 255)

_CONTRACTION = {"off": "off", "expressions": "on", "fast": "fast-honor-pragmas"}


@dataclass(frozen=True)
class GpuTarget(MendingTarget):
    flush_to_zero: bool = False
    """Treat subnormal floats as zero, as `-cl-denorms-are-zero` does on every target."""
    precise_divide_sqrt: bool = False
    """Round float division and `sqrt` correctly, as `-cl-fp32-correctly-rounded-divide-sqrt` does on every target."""
    contraction: Literal["off", "expressions", "fast"] | None = None
    """Where `a * b + c` may become one operation: nowhere, within an expression (the default), or anywhere."""
    line_info: bool = False
    """Record source lines for profilers and debuggers."""
    max_registers: int | None = None
    """The most vector registers that a work-item may use. Kernels that need more spill to memory."""
    max_work_group_size: int = MAX_LOCAL_SIZE
    """The largest work-group of kernels with no `reqd_work_group_size`. A smaller one leaves each more registers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_range("max-registers", self.max_registers, *REGISTERS)
        self.check_range("max-work-group-size", self.max_work_group_size, 1, MAX_LOCAL_SIZE)

    def settings_from(self, options: Options) -> Mapping[str, Any]:
        return {"line-info": True} if "-g" in options.words else {}

    def check_range(self, key: str, value: int | None, least: int, most: int) -> None:
        if value is not None and not least <= value <= most:
            raise BuildError(f"tool.clcbuild.target.{self.name}.{key} must be from {least} to {most}, not {value}")

    def with_settings(self, arch: Arch, line_flags: Sequence[str]) -> Arch:
        """The arch with these settings as clang's flags. `line_flags` ask for line information."""
        switches = ["-cl-denorms-are-zero"] * self.flush_to_zero
        switches += ["-cl-fp32-correctly-rounded-divide-sqrt"] * self.precise_divide_sqrt
        # The vendors' compilers know this spelling, which strict C lacks.
        program = ["-Dasm=__asm__"]
        if self.contraction:
            program.append(f"-ffp-contract={_CONTRACTION[self.contraction]}")
        if self.line_info:
            program += [*line_flags, "-fdebug-compilation-dir=."]
        shared = parse_options(switches).library_flags
        return replace(arch, clang_flags=(*arch.clang_flags, *shared), program_flags=(*arch.program_flags, *program))


def variable_sizes(module: Module, space: int, machine: Machine) -> dict[str, int]:
    """The bytes of each variable that a module defines in an address space."""
    found = {name: each.type for name, each in module.variables.items() if each.space == space and each.initialiser}
    return dict(zip(found, machine.sizes(module, list(found.values())), strict=True))


def check_kernels(module: Module, kernels: Sequence[Kernel], machine: Machine, local_limit: int, advice: str) -> None:
    """Refuse kernels that could never be launched. `advice` is for those with too much local memory."""
    from clcbuild import entry, sub_groups

    sizes = variable_sizes(module, 3, machine)
    for kernel in kernels:
        name = kernel.signature.name
        used = sum(sizes.get(each, 0) for each in module.reachable([kernel.function])) if sizes else 0
        if used > local_limit:
            raise BuildError(
                f"error: the kernel '{name}' declares {used} bytes of local memory, and the limit is {local_limit}; "
                f"{advice}"
            )
        entry.check_group_size(kernel)
        if (required := sub_groups.required_size(module, kernel)) not in (None, machine.arch.sub_group_size):
            raise BuildError(
                f"error: the kernel '{name}' requires sub-groups of {required}, and those of {machine.arch.name} have "
                f"{machine.arch.sub_group_size} work-items; leave that arch out, or drop `intel_reqd_sub_group_size`"
            )


def divide_by_element(module: Module) -> None:
    """When the optimiser reshapes a vector's division it drops `!fpmath`, the leave to use a cheaper instruction."""

    def split(division: Instruction, builder: Builder) -> Value | None:
        if division.type.lanes and division.type.element == "float" and division.attachment("fpmath"):
            return builder.each_lane(lambda x, y: builder.like(division, x, y), *division.operands)
        return None

    module.rewrite(split, "fdiv")
