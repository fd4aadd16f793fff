"""SPIR-V for OpenCL devices, as an example of a target that is not part of clcbuild.

Its kernels run with `device="opencl:N"` where the driver takes SPIR-V, as Intel's do, and the wheel holds no source.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clcbuild.errors import BuildError
from clcbuild.target import CORE_FEATURES, Arch, Lowered, Target, hookimpl
from clcbuild_opencl import OpenClTarget

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine, NativeModule
    from clcbuild.signatures import Kernel

#: The SPIR-V built-in variables, which LLVM's back end reads through functions of these names.
_VARIABLES = ("LocalInvocationId", "WorkgroupId", "WorkgroupSize", "NumWorkgroups", "GlobalOffset")


def _mangled(name: str, parameters: str) -> str:
    return f"_Z{len(name)}{name}{parameters}"


@dataclass(frozen=True)
class Spirv(OpenClTarget):
    doubles: bool = True
    """Claim `cl_khr_fp64`. Many integrated GPUs lack it."""

    name = "spirv"
    description = "SPIR-V for OpenCL devices"
    suffix = ".spv"
    overrides = Path(__file__).parent / "overrides"
    primitives = frozenset(
        {
            *(_mangled(f"__spirv_BuiltIn{variable}", "i") for variable in _VARIABLES),
            _mangled("__spirv_BuiltInWorkDim", "v"),
            _mangled("__spirv_ControlBarrier", "iii"),
        }
    )

    def archs(self) -> Sequence[Arch]:
        # SPIR-V's images are opaque types, which the library's descriptors cannot stand in for.
        features = [feature for feature in CORE_FEATURES if "image" not in feature]
        features += ["cl_khr_fp64", "__opencl_c_fp64"] if self.doubles else []
        return [
            Arch(
                f"v1.{minor}",
                f"spirv64v1.{minor}-unknown-unknown",
                "",
                tuple(features),
                unsupported=("printf",),
                reuses_machine=False,
            )
            for minor in range(2, 7)
        ]

    def default_archs(self) -> Sequence[str]:
        return ["v1.2"]

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild import entry

        for kernel in kernels:
            if any(parameter.kind in ("image", "sampler") for parameter in kernel.signature.parameters):
                raise BuildError(f"error: spirv has no images, and '{kernel.signature.name}' takes one")
            entry.add_gpu_entry(module, kernel, "spir_kernel", plain=True)
        return Lowered(module)

    def emit(self, module: NativeModule, machine: Machine) -> bytes:
        return machine.object(module)


@hookimpl
def clcbuild_targets() -> list[Target]:
    return [Spirv()]
