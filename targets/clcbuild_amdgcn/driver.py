"""Runs kernels through AMD's HIP runtime library, from ROCm 5 on."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import c_char_p, c_int, c_void_p
from typing import ClassVar

from clcbuild.runtime.devices import Binary, Device, DeviceError
from clcbuild.runtime.gpu import Gpu, Library

_SHARED_MEMORY, _MULTIPROCESSORS, _MAX_THREADS, _WARP_SIZE = 74, 63, 56, 87  # From hipDeviceAttribute_t.
_NAME_SIZE = 256  # hipDeviceProp_t starts with the product's name.

# A code object's ELF header has its version, and two bits for each mode: absent, any, off or on.
_ABI_VERSION, _FLAGS = 8, slice(48, 52)
_MODE_SHIFTS = {"xnack": 8, "sramecc": 10}
_MODE_SIGNS = {2: "-", 3: "+"}
_ABI_OF_VERSION_6, _FIRST_HIP_WITH_VERSION_6 = 4, 60400000


class _Hip(Library):
    kind = "hip"
    current_type = c_int
    dlpack_type = 10
    symbols: ClassVar[Mapping[str, str]] = {
        "init": "hipInit",
        "version": "hipRuntimeGetVersion",
        "device_count": "hipGetDeviceCount",
        "device": "hipDeviceGet",
        "device_name": "hipDeviceGetName",
        "device_attribute": "hipDeviceGetAttribute",
        "total_memory": "hipDeviceTotalMem",
        "pointer_attribute": "hipPointerGetAttribute",
        "get_current": "hipGetDevice",
        "set_current": "hipSetDevice",
        "load_module": "hipModuleLoadData",
        "get_function": "hipModuleGetFunction",
        "function_attribute": "hipFuncGetAttribute",
        "launch": "hipModuleLaunchKernel",
        "allocate": "hipMalloc",
        "free": "hipFree",
        "upload": "hipMemcpyHtoDAsync",
        "download": "hipMemcpyDtoHAsync",
        "copy": "hipMemcpyDtoDAsync",
        "fill_8": "hipMemsetD8Async",
        "fill_16": "hipMemsetD16Async",
        "fill_32": "hipMemsetD32Async",
        "synchronize": "hipStreamSynchronize",
        "synchronize_all": "hipDeviceSynchronize",
        "capture_status": "hipStreamIsCapturing",
        "exchange_capture_mode": "hipThreadExchangeStreamCaptureMode",
        "create_event": "hipEventCreateWithFlags",
        "record_event": "hipEventRecord",
        "wait_for_event": "hipStreamWaitEvent",
        "query_event": "hipEventQuery",
        "synchronize_event": "hipEventSynchronize",
        "elapsed_time": "hipEventElapsedTime",
    }

    def error_name(self, status: int) -> bytes | None:
        function = self.function("hipGetErrorName")
        function.restype = c_char_p
        name: bytes | None = function(status)
        return name

    def forget_error(self) -> None:
        self.function("hipGetLastError")()

    def watcher(self, context: int, identity: int) -> Callable[[], bool]:
        """HIP has only devices, and does not tell when one has been reset."""
        return lambda: True


class _Gpu(Gpu):
    max_local_size = (1024, 1024, 1024)
    max_items_in_x = 2**32 - 1
    queries = _MULTIPROCESSORS, _MAX_THREADS, _WARP_SIZE

    def __init__(self, library: Library, ordinal: int) -> None:
        super().__init__(library, ordinal)
        target = self._target_id()
        self._processor, *self._modes = target.split(":")
        self.spec = f"amdgcn:{self._processor}"
        version = f"{library.version // 10**7}.{library.version // 10**5 % 100}"
        too_old = ", which cannot load generic code objects" if library.version < _FIRST_HIP_WITH_VERSION_6 else ""
        self.description = f"{self.product}, {target}, HIP {version}{too_old}"
        self.local_memory = self.attribute(_SHARED_MEMORY)

    def _target_id(self) -> str:
        """Such as `gfx90a:sramecc+:xnack-`. Releases have moved `gcnArchName`, so it is found by its form."""
        properties = ctypes.create_string_buffer(8192)
        newer = "hipGetDevicePropertiesR0600"
        symbol = newer if hasattr(self.library.handle, newer) else "hipGetDeviceProperties"
        self.library.call(symbol, properties, self.ordinal)
        found = re.search(rb"gfx[0-9a-f]{3,}(:[a-z]+[+-])*(?=\0)", properties.raw[_NAME_SIZE:])
        if found is None:
            raise DeviceError(f"HIP does not name the processor of {self.name} ({self.product})")
        return found[0].decode()

    @property
    def context(self) -> int:
        return self.ordinal

    def choose(self, binaries: Sequence[Binary]) -> Binary | None:
        """One for this processor before a generic one, and one for its modes before one for any."""
        fitting = {}
        for binary in binaries:
            exact = binary.arch.partition(":")[0] == self._processor
            if not exact and self._processor not in binary.also_runs_on:
                continue
            header = binary.header
            flags = int.from_bytes(header[_FLAGS], "little")
            modes = {name + _MODE_SIGNS.get(flags >> shift & 3, "") for name, shift in _MODE_SHIFTS.items()}
            needed = modes - _MODE_SHIFTS.keys()
            too_new = header[_ABI_VERSION] >= _ABI_OF_VERSION_6 and self.library.version < _FIRST_HIP_WITH_VERSION_6
            if needed.issubset(self._modes) and not too_new:
                fitting[exact, len(needed)] = binary
        return fitting[max(fitting)] if fitting else None


def _library_paths() -> Iterator[str]:
    """One that is loaded comes first: PyTorch brings its own, whose streams and memory mean nothing to another."""
    if sys.platform == "win32":
        names, folder, usual_root = ["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"], "bin", None
        yield from _loaded_on_windows(names)
    else:
        names, folder, usual_root = [f"libamdhip64.so{end}" for end in ("", ".7", ".6", ".5")], "lib", "/opt/rocm"
        with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
            yield from map(os.fsdecode, re.findall(rb"(?m) (/(?:.*/)?libamdhip64[^/\s]*)$", maps.read())[:1])
    yield from names
    for root in filter(None, (os.environ.get("ROCM_PATH"), os.environ.get("HIP_PATH"), usual_root)):
        yield from (os.path.join(root, folder, name) for name in names)


def _loaded_on_windows(names: Sequence[str]) -> Iterator[str]:
    kernel32 = vars(ctypes)["WinDLL"]("kernel32")
    kernel32.GetModuleHandleW.restype = c_void_p
    path = ctypes.create_unicode_buffer(32768)
    for module in filter(None, map(kernel32.GetModuleHandleW, names)):
        if kernel32.GetModuleFileNameW(c_void_p(module), path, len(path)):
            yield path.value


def open_devices() -> list[Device]:
    library = _Hip(_library_paths(), "ROCm's HIP runtime is not installed")
    return [_Gpu(library, ordinal) for ordinal in range(library.device_count)]
