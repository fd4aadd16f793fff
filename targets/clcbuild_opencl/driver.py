"""`device="opencl:N"`: any device that the system's OpenCL loader knows."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from clcbuild.runtime.abi import Signature
from clcbuild.runtime.devices import Binary, DeviceError
from clcbuild.runtime.memory import Memory, Properties

from . import opencl_api, opencl_program
from .opencl_code import BinaryCode, SourceCode
from .opencl_hardware import SPIRV_MAGIC, Hardware
from .opencl_launch import Launcher
from .opencl_pyopencl import Reader
from .opencl_queues import Queues

_ANY_BUT_CUSTOM = 2 | 4 | 8  # Processors, GPUs and accelerators.
_opening = threading.RLock()


class OpenClDevice:
    """Opening it costs little: its context starts with the first kernel or array."""

    spec = opencl_program.SOURCE

    def __init__(self, number: int, hardware: Hardware) -> None:
        self.name, self.description = f"opencl:{number}", f"{hardware.product}, {hardware.platform_name}"
        self.hardware, self.queues = hardware, Queues(hardware)

    def choose(self, binaries: Sequence[Binary]) -> Binary | None:
        """Machine code, then the source, which the device's own compiler and library suit, and last SPIR-V."""
        hardware = self.hardware
        # An arch's own macros may have given a kernel other parameters than those that calls are checked against.
        usable = [each for each in binaries if not any(kernel.get("differs") for kernel in each.kernels.values())]
        native = opencl_program.native_binaries(usable, *opencl_program.native_spec(hardware.vendor, hardware.product))
        source = (each for each in binaries if each.target == opencl_program.SOURCE)
        return next(iter(native), None) or next(source, None) or self._newest_spirv(usable)

    def _newest_spirv(self, binaries: Sequence[Binary]) -> Binary | None:
        """A module's second word has its major version in its third byte, and its minor one in its second."""
        modules = {(each.header[6], each.header[5]): each for each in binaries if each.header.startswith(SPIRV_MAGIC)}
        taken = [version for version in modules if "{}.{}".format(*version) in self.hardware.spirv_versions]
        return modules[max(taken)] if taken else None

    def load(self, binary: Binary, signature: Signature) -> Launcher:
        if binary.target == opencl_program.SOURCE:
            return Launcher(self.name, self.queues, SourceCode(binary, {}), signature)
        launcher = Launcher(self.name, self.queues, BinaryCode(binary), signature)
        launcher.limits  # noqa: B018 (This is when the driver may refuse the binary.)
        return launcher

    def properties(self) -> Properties:
        return self.hardware.properties

    def memory(self) -> Memory:
        return self.queues.own


def open_devices() -> Sequence[OpenClDevice]:
    with _opening:
        if not (devices := _devices()):
            raise DeviceError("the OpenCL loader finds no device; install the OpenCL driver for one")
    return devices


@functools.cache
def _devices() -> list[OpenClDevice]:
    """In the loader's order, with the GPUs first."""
    api = opencl_api.load()
    found = []
    for platform in api.handles("GetPlatformIDs"):
        with contextlib.suppress(DeviceError):  # A broken driver must not hide the others.
            found += [Hardware(api, handle) for handle in api.handles("GetDeviceIDs", platform, _ANY_BUT_CUSTOM)]
    found.sort(key=lambda hardware: not hardware.is_gpu)
    return [OpenClDevice(number, hardware) for number, hardware in enumerate(found)]


def _with_handle(handle: int) -> tuple[str, Queues]:
    """PyOpenCL may have more devices than the system's loader lists: sub-devices, and the drivers in its own wheels."""
    with _opening:
        devices = _devices()
        if not any(each.hardware.handle == handle for each in devices):
            (api := opencl_api.load()).call("RetainDevice", handle)
            devices.append(OpenClDevice(len(devices), Hardware(api, handle)))
    return next((each.name, each.queues) for each in devices if each.hardware.handle == handle)


#: The runtime takes this for `pyopencl.array.Array`.
read_pyopencl = Reader(_with_handle).read


def compile_variant(
    folder: str,
    entry: Mapping[str, Any],
    macros: Mapping[str, str | None],
    device: str | None = None,
    runtime_defines: Mapping[str, str] | None = None,
) -> tuple[dict[str, Signature], Binary]:
    """A variant that was not built: the source in `entry` with these macros, where None removes one.

    The signatures are those on the device of this name, or on the first. The binary is for any OpenCL device.
    """
    from .opencl_variants import describe

    devices = open_devices()
    chosen = next((each for each in devices if each.name == device), devices[0])
    return describe(chosen.queues, folder, entry, macros, runtime_defines or {})
