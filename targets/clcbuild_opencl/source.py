"""The `opencl` target, which checks a program and ships its source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clcbuild.errors import BuildError
from clcbuild.target import Arch, Embedded, Lowered, Target

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine, NativeModule
    from clcbuild.signatures import Kernel
    from clcbuild.source import Source

_FOLDER = Path(__file__).parent
# This triple defines no vendor's macros, so the check takes the branches that any device would.
_ARCH = Arch(name="source", triple="spirv64-unknown-unknown", cpu="", reuses_machine=False)


class OpenClTarget(Target):
    """The base of a target whose binaries run on `device="opencl:N"`.

    They are SPIR-V modules, whose kernels have the plain signature of `entry.add_gpu_entry(..., plain=True)`.
    """

    device_kind = "opencl"
    driver = _FOLDER / "driver.py"
    driver_modules = tuple(sorted(_FOLDER.glob("opencl_*.py")))
    splits = False


class OpenCl(OpenClTarget):
    name = "opencl"
    description = "Any OpenCL device, as checked, self-contained source"
    suffix = ".cl"
    links_library = False
    compiles_on_device = runs_ragged_ranges = True
    wheel_modules = (_FOLDER / "opencl_program.py",)

    def archs(self) -> Sequence[Arch]:
        return (_ARCH,)

    def default_archs(self) -> Sequence[str]:
        return (_ARCH.name,)

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild.ir import Module, unquote

        # Built-ins have mangled names, apart from `printf` and those that clang makes up.
        used = module.declared().intersection(module.reachable(module.functions))
        if missing := sorted(name for name in used if not name.startswith(("_Z", "__")) and name != "printf"):
            raise BuildError("\n".join(f"error: undefined reference to '{unquote(name)}'" for name in missing))
        return Lowered(Module(), {kernel.signature.name: _details(module, kernel) for kernel in kernels})

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        raise NotImplementedError("`embed` gives this target's content")

    def embed(self, variant: Source, arch: Arch) -> Embedded:
        from clcbuild_opencl.flatten import flatten

        return flatten(variant, arch)


def _details(module: Module, kernel: Kernel) -> dict[str, object]:
    from clcbuild_opencl.opencl_signatures import own_types, type_of

    reached = module.reachable([kernel.function])
    details = {
        # The driver asks the device what these names stand for there.
        "types": own_types(map(type_of, kernel.signature.arguments())),
        "prints": "printf" in reached,
        # Then it cannot run as several launches.
        "sees_extent": any(re.match(r"_Z\d+get_global_(size|offset|linear_id)", name) for name in reached),
    }
    return {key: value for key, value in details.items() if value}
