"""Binaries for `clCreateProgramWithBinary`, whose kernels have the plain signature and no launch record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from clcbuild.errors import BuildError
from clcbuild.runtime import abi
from clcbuild.target import Arch, Lowered
from clcbuild_amdgcn import Amdgcn
from clcbuild_nvptx import Nvptx

if TYPE_CHECKING:
    from clcbuild.ir import Module
    from clcbuild.llvm import Machine
    from clcbuild.signatures import Kernel


class NvptxOpenCl(Nvptx):
    name = "nvptx-opencl"
    splits = runs_ragged_ranges = False
    description = "NVIDIA GPUs, as PTX for NVIDIA's OpenCL"
    driver = None  # type: ignore[assignment]
    device_kind = ""
    companions = ("opencl",)
    parameter_bytes = 4352
    own_parameter_bytes = 0

    def archs(self) -> Sequence[Arch]:
        return [replace(arch, triple="nvptx64-nvidia-nvcl") for arch in super().archs()]

    def extra_archs(self) -> Sequence[Arch]:
        if self.cubin:
            raise BuildError(f"NVIDIA's OpenCL loads only PTX; remove tool.clcbuild.target.{self.name}.cubin")
        return ()

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild import entry
        from clcbuild_nvptx.lowering import adapt, launch_bounds

        plain, details = _sort_out(module, kernels)
        module = adapt(module, plain, machine)
        for kernel in plain:
            entry.add_gpu_entry(module, kernel, "ptx_kernel", launch_bounds(kernel, self), plain=True)
        return Lowered(module, details)


class AmdgcnOpenCl(Amdgcn):
    name = "amdgcn-opencl"
    splits = runs_ragged_ranges = False
    description = "AMD GPUs, as HSA code objects for ROCm's OpenCL"
    driver = None  # type: ignore[assignment]  # Its companion brings that.
    device_kind = "opencl"
    companions = ("opencl",)

    def __post_init__(self) -> None:
        super().__post_init__()
        # Version 4 has other hidden arguments.
        self.check_range("code-object-version", self.code_object_version, 5, 6)

    def lower(self, module: Module, kernels: Sequence[Kernel], machine: Machine) -> Lowered:
        from clcbuild_amdgcn.lowering import lower

        plain, details = _sort_out(module, kernels)
        return Lowered(lower(module, plain, machine, self, plain=True), details)


def _sort_out(module: Module, kernels: Sequence[Kernel]) -> tuple[list[Kernel], dict[str, dict[str, bool]]]:
    """The kernels that the plain signature can carry, and details that send the others the source route."""
    from clcbuild import entry

    plain, details = [], {}
    for kernel in kernels:
        kinds = {parameter.kind for parameter in kernel.signature.parameters}
        if kinds & {abi.IMAGE, abi.SAMPLER} or entry.uses_context(module, kernel):
            details[kernel.signature.name] = {"needs_source": True}
        else:
            plain.append(kernel)
    return plain, details
