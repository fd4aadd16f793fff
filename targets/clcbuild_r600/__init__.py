"""AMD's Evergreen and Northern Islands GPUs, as ELF objects. No driver loads these any more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clcbuild.arch import arch_macro
from clcbuild.errors import BuildError
from clcbuild.options import parse_options
from clcbuild.target import CORE_FEATURES, Arch, Lowered, Target, hookimpl
from clcbuild.workarounds import MendingTarget, Workaround
from clcbuild_r600 import failures

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine, NativeModule
    from clcbuild.signatures import Kernel

__all__ = ["R600"]

_CHIPS = ("cedar", "redwood", "sumo", "juniper", "cypress", "barts", "turks", "caicos", "cayman")
_WITH_FMA = ("cypress", "cayman")
_LOCAL_BYTES, _CAYMAN_LOCAL_BYTES = 32768, 32640
# The hardware always flushes subnormals, and the optimiser must know.
_FLUSHES = parse_options(["-cl-denorms-are-zero"]).library_flags

_ARCHS = tuple(
    Arch(
        name=chip,
        triple="r600--",
        cpu=chip,
        features=CORE_FEATURES,
        clang_flags=(
            *_FLUSHES,
            *["-DFP_FAST_FMAF"] * (chip in _WITH_FMA),
            "-DCLCBUILD_TARGET_R600",
            f"-D{arch_macro(chip)}",
        ),
        unsupported=("printf",),
    )
    for chip in _CHIPS
)


class R600(MendingTarget):
    name = "r600"
    description = "AMD Radeon HD 5000 and 6000 GPUs, as ELF objects (no driver)"
    suffix = ".o"
    overrides = Path(__file__).parent / "overrides"

    def archs(self) -> Sequence[Arch]:
        return _ARCHS

    def default_archs(self) -> Sequence[str]:
        return _CHIPS

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild import entry
        from clcbuild.gpu import check_kernels
        from clcbuild.mangling import demangle
        from clcbuild_r600.workarounds.constants import load_narrow_arguments, locate_structs
        from clcbuild_r600.workarounds.division import scale_divisions

        limit = _CAYMAN_LOCAL_BYTES if machine.arch.cpu == "cayman" else _LOCAL_BYTES
        check_kernels(module, kernels, machine, limit, "use less, or move some to global memory")
        # Clang marks with `!fpmath` what need not be correctly rounded.
        if not all(each.attachment("fpmath") for each in module.find("fdiv", "@llvm.sqrt.*")):
            raise BuildError("error: r600 does not support -cl-fp32-correctly-rounded-divide-sqrt")
        if self.needs("huge-divisor"):
            scale_divisions(module)
        # The hardware has no calls.
        for function in list(module.functions.values()):
            if function.name in module.reachable(function.references):
                raise BuildError(f"error: r600 cannot run recursion, and '{demangle(function.name)}' calls itself")
            module.add(function.inlined())
        for kernel in kernels:
            entry.add_gpu_entry(module, kernel, "amdgpu_kernel", plain=True)
            if self.needs("constant-buffers"):
                module.add(locate_structs(module.functions[kernel.signature.name], kernel))
            if self.needs("narrow-argument"):
                module.add(load_narrow_arguments(module.functions[kernel.signature.name], kernel))
        return Lowered(module)

    def refine(self, module: NativeModule, machine: Machine) -> NativeModule:
        from clcbuild.ir import Module
        from clcbuild_r600.workarounds.constants import route_loads
        from clcbuild_r600.workarounds.hiding import define_zero
        from clcbuild_r600.workarounds.vectors import scalarised

        if not machine.level:
            _optimising(machine).optimise(module)
        parsed = Module.parse(str(module))
        if self.needs("vectors"):
            parsed = scalarised(parsed, machine)
        if self.needs("constant-buffers"):
            parsed = route_loads(parsed, machine)
        self.work_around(parsed, machine)
        define_zero(parsed)
        return machine.parse(parsed)

    def workarounds(self) -> Sequence[Workaround]:
        from clcbuild_r600.workarounds import WORKAROUNDS

        return WORKAROUNDS

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        from clcbuild_r600.workarounds.flow import with_larger_stacks

        with failures.deadline():
            image = _optimising(machine).object(module)
        return with_larger_stacks(image, machine.arch.cpu) if self.needs("stack-size") else image

    def assembly(self, module: NativeModule, machine: Machine) -> str:
        with failures.deadline():
            return _optimising(machine).assembly(module)

    def resources(self, binary: bytes) -> Mapping[str, Mapping[str, int]]:
        from clcbuild_r600.resources import of_object

        return of_object(binary)

    def explain(self, message: str) -> str | None:
        return failures.explain(message)


def _optimising(machine: Machine) -> Machine:
    """Unoptimised code needs a stack, and there is none, so `-cl-opt-disable` has no effect."""
    machine.set_option("-amdgpu-function-calls=0")  # An earlier job for amdgcn has turned them on.
    return type(machine)(machine.arch, True)


@hookimpl
def clcbuild_targets() -> list[Target]:
    return [R600()]
