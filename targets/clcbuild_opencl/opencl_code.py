"""What a kernel is made from on an OpenCL device: a binary, or the source with some values of its run-time defines."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from clcbuild.runtime import abi
from clcbuild.runtime.devices import Binary, BinaryRefused, DeviceError

from . import opencl_building, opencl_program, opencl_signatures, opencl_slices
from .opencl_building import Program
from .opencl_kernel import Kernel
from .opencl_memory import Context

_NOTE = (
    "note: the device's own compiler builds this source. It has only its own versions of the language and its own "
    "extensions, and none of clcbuild's additions, such as bfloat16, the float8 types and the vendors' dialect"
)


class BinaryCode:
    """Its kernels have the plain signature, and take the run-time defines as their last arguments."""

    text = b""

    def __init__(self, binary: Binary) -> None:
        self.binary = binary

    def parameters(self, signature: abi.Signature) -> list[abi.Parameter]:
        return list(signature.parameters)

    def partial_axes(self, name: str) -> tuple[int, ...]:
        return ()

    def kernel(self, context: Context, signature: abi.Signature) -> Kernel:
        content = self.binary.read()
        try:
            build = functools.partial(opencl_building.from_binary, context, content)
            return Kernel(opencl_building.once(context, content, build), signature.name)
        except DeviceError as error:
            raise BinaryRefused(str(error)) from None

    def shifting_kernel(self, plain: Kernel, name: str) -> Kernel | None:
        return None


class SourceCode:
    def __init__(self, binary: Binary, defines: Mapping[str, tuple[str, Any]]) -> None:
        """`defines` has each run-time define's type and value."""
        self.binary, self.text = binary, binary.read()
        self._options = opencl_program.source_options(self.text, (), defines)

    def parameters(self, signature: abi.Signature) -> list[abi.Parameter]:
        return signature.arguments()

    def partial_axes(self, name: str) -> tuple[int, ...]:
        """Those along which a kernel's range may be run in parts."""
        details = self.binary.kernels[name]
        is_blind = self.text.endswith(opencl_program.RANGES_MARK.encode()) and not details.get("sees_extent")
        return tuple(details.get("partial_axes", ())) if is_blind else ()

    def program(self, context: Context) -> Program:
        key = self.binary.path, self.text, *self._options  # Two programs with one text have variables of their own.
        return opencl_building.once(context, key, functools.partial(self._build, context, self.text))

    def _build(self, context: Context, text: bytes) -> Program:
        types = sorted({name for details in self.binary.kernels.values() for name in details.get("types", ())})
        return opencl_building.from_source(context, text, self._options, types)

    def kernel(self, context: Context, signature: abi.Signature) -> Kernel:
        name, product = signature.name, context.hardware.product
        try:
            program = self.program(context)
        except DeviceError as error:
            raise explained(error, name, product) from None
        if name not in program.kernel_names():
            raise DeviceError(f"{name}: the source has no such kernel on {product}, whose macros or extensions differ")
        found = program.parameters.get(name)
        if found is not None and (difference := opencl_signatures.difference(signature.arguments(), found)):
            raise DeviceError(
                f"{name}: the kernel has another signature on {product} than in the build: {difference}. "
                "Choose parameters' types with `variants`, and not by the device's macros or a run-time define"
            )
        return Kernel(program, name)

    def shifting_kernel(self, plain: Kernel, name: str) -> Kernel | None:
        """One that calls `plain` with offsets added, if it is sure to behave as `plain` does.

        It is in a second program, which from OpenCL C 2.0 on could have a second set of variables. The caller holds
        its queue's lock and so must not wait in `once`, where the garbage collector may want that lock.
        """
        parameters = plain.program.parameters.get(name)
        if not parameters or not self._options[0].startswith("-cl-std=CL1.") or b"reqd_sub_group_size" in self.text:
            return None
        addition = opencl_slices.shifting_kernel(name, parameters, plain.required_size)
        try:
            kernel = Kernel(self._build(plain.program.context, self.text + addition), opencl_slices.SHIFTING_KERNEL)
        except DeviceError:
            return None
        # OpenCL leaves open what becomes of the local variables of a kernel that another calls.
        return kernel if kernel.static_local_bytes >= plain.static_local_bytes else None


def explained(error: DeviceError, title: str, product: str) -> DeviceError:
    return DeviceError(f"{title}: cannot build the source for {product}: {error}\n{_NOTE}")
