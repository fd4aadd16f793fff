"""Runs kernels through NVIDIA's driver library."""

from __future__ import annotations

import ctypes
import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import byref, c_char_p, c_int, c_uint64, c_void_p
from typing import Any, ClassVar

from clcbuild.runtime.devices import Binary, Device, DeviceError
from clcbuild.runtime.gpu import Gpu, Library

# From CUdevice_attribute, CUfunction_attribute and CUjit_option.
_SHARED_MEMORY, _SHARED_MEMORY_OPT_IN, _MAJOR, _MINOR = 8, 97, 75, 76
_MULTIPROCESSORS, _MAX_THREADS, _WARP_SIZE = 16, 1, 10
_MAX_DYNAMIC_SHARED = 8
_ERROR_LOG, _ERROR_LOG_SIZE = 5, 6
_BUFFER_ID = 7  # From CUpointer_attribute.
_INVALID_CONTEXT, _LAST_SPECIAL_STREAM, _FIRST_WITH_CONTEXT_IDS = 201, 2, 12000


class _Cuda(Library):
    kind = "cuda"
    current_type = c_void_p
    dlpack_type = 2
    symbols: ClassVar[Mapping[str, str]] = {
        "init": "cuInit",
        "version": "cuDriverGetVersion",
        "device_count": "cuDeviceGetCount",
        "device": "cuDeviceGet",
        "device_name": "cuDeviceGetName",
        "device_attribute": "cuDeviceGetAttribute",
        "total_memory": "cuDeviceTotalMem_v2",
        "pointer_attribute": "cuPointerGetAttribute",
        "get_current": "cuCtxGetCurrent",
        "set_current": "cuCtxSetCurrent",
        "load_module": "cuModuleLoadData",
        "get_function": "cuModuleGetFunction",
        "function_attribute": "cuFuncGetAttribute",
        "launch": "cuLaunchKernel",
        "allocate": "cuMemAlloc_v2",
        "free": "cuMemFree_v2",
        "upload": "cuMemcpyHtoDAsync_v2",
        "download": "cuMemcpyDtoHAsync_v2",
        "copy": "cuMemcpyDtoDAsync_v2",
        "fill_8": "cuMemsetD8Async",
        "fill_16": "cuMemsetD16Async",
        "fill_32": "cuMemsetD32Async",
        "synchronize": "cuStreamSynchronize",
        "synchronize_all": "cuCtxSynchronize",
        "capture_status": "cuStreamIsCapturing",
        "exchange_capture_mode": "cuThreadExchangeStreamCaptureMode",
        "create_event": "cuEventCreate",
        "record_event": "cuEventRecord",
        "wait_for_event": "cuStreamWaitEvent",
        "query_event": "cuEventQuery",
        "synchronize_event": "cuEventSynchronize",
        "elapsed_time": "cuEventElapsedTime",  # Its _v2 came only with CUDA 12.8.
    }

    def error_name(self, status: int) -> bytes | None:
        name = c_char_p()
        self.function("cuGetErrorName")(status, byref(name))
        return name.value

    def identifier(self) -> Callable[[Any], int]:
        if self.version >= _FIRST_WITH_CONTEXT_IDS:
            return functools.partial(self.quick("cuCtxGetId"), None)
        return functools.partial(self._identify_by_allocation, {})

    def watcher(self, context: int, identity: int) -> Callable[[], bool]:
        if self.version < _FIRST_WITH_CONTEXT_IDS:
            return super().watcher(context, identity)
        ask, answer = self.quick("cuCtxGetId"), c_uint64()  # Threads can share it, as they get the same answer.
        handle, where = c_void_p.from_param(context), byref(answer)
        return lambda: not ask(handle, where) and answer.value == identity

    def _identify_by_allocation(self, marks: dict[int, tuple[int, int]], answer: Any) -> int:
        """An allocation has an id that is never used again, and ends with its context. `marks` has one for each."""
        context, found = self.ask("get_current", kind=c_void_p), c_uint64()
        address, identity = marks.get(context, (0, 0))
        if (
            not address
            or self.function("pointer_attribute")(byref(found), _BUFFER_ID, address)
            or found.value != identity
        ):
            if not context or self.function("cuCtxGetDevice")(byref(c_int())):
                return _INVALID_CONTEXT
            try:
                with self.despite_capture():
                    address = self.ask("allocate", 1, kind=c_void_p)
            except DeviceError:
                return _INVALID_CONTEXT
            identity = self.ask("pointer_attribute", _BUFFER_ID, address, kind=c_uint64)
            marks[context] = address, identity
        ctypes.memmove(answer, byref(c_uint64(identity)), ctypes.sizeof(c_uint64))
        return 0


class _Gpu(Gpu):
    max_local_size = (1024, 1024, 64)
    max_items_in_x = (2**31 - 1) * 1024
    queries = _MULTIPROCESSORS, _MAX_THREADS, _WARP_SIZE

    def __init__(self, library: Library, ordinal: int) -> None:
        super().__init__(library, ordinal)
        self._capability = 10 * self.attribute(_MAJOR) + self.attribute(_MINOR)
        self._primary = 0
        self.spec = f"nvptx:sm_{self._capability}"
        version = f"{library.version // 1000}.{library.version % 1000 // 10}"
        self.description = f"{self.product}, sm_{self._capability}, CUDA {version}"
        self.local_memory = max(self.attribute(_SHARED_MEMORY), self.attribute(_SHARED_MEMORY_OPT_IN))

    @property
    def context(self) -> int:
        """The primary context. After a reset it has to be retained again."""
        active = c_int()
        self.library.call("cuDevicePrimaryCtxGetState", self.handle, byref(c_int()), byref(active))
        if not (self._primary and active.value):
            self._primary = self.library.ask("cuDevicePrimaryCtxRetain", self.handle, kind=c_void_p)
        return self._primary

    def preferred_contexts(self, stream: int) -> Iterator[int]:
        """The stream's, and then the thread's, which may be a green context or one of PyCUDA's."""
        own = c_void_p()
        if stream > _LAST_SPECIAL_STREAM and not self.library.function("cuStreamGetCtx")(c_void_p(stream), byref(own)):
            yield own.value or 0
        if current := self.library.ask("get_current", kind=c_void_p):
            yield current

    def is_current(self) -> bool:
        return self.library.ask("cuCtxGetDevice") == self.handle

    def choose(self, binaries: Sequence[Binary]) -> Binary | None:
        """The closest cubin, which needs no compiling, or else the closest PTX."""
        fitting = {}
        for binary in binaries:
            arch = re.search(r"sm_(\d+)([af]?)", binary.arch)
            if arch is None or (capability := int(arch[1])) > self._capability:
                continue
            cubin = binary.header.startswith(b"\x7fELF")
            # `sm_90a` is for that capability alone; a cubin and `sm_100f` are for their major.
            if arch[2] == "a" and capability != self._capability:
                continue
            if (cubin or arch[2]) and capability // 10 != self._capability // 10:
                continue
            fitting[cubin, capability, arch[2]] = binary
        return fitting[max(fitting)] if fitting else None

    def allow_local_memory(self, function: int, size: int) -> None:
        if self.local_memory > self.attribute(_SHARED_MEMORY):
            self.library.call("cuFuncSetAttribute", c_void_p(function), _MAX_DYNAMIC_SHARED, size)

    def explain_refusal(self, image: bytes) -> str:
        log = ctypes.create_string_buffer(4096)
        options = (c_int * 2)(_ERROR_LOG, _ERROR_LOG_SIZE)
        values = (c_void_p * 2)(ctypes.addressof(log), len(log))
        self.library.function("cuModuleLoadDataEx")(byref(c_void_p()), image, 2, options, values)
        return f": {log.value.decode(errors='replace').strip()}" if log.value else ""


def open_devices() -> list[Device]:
    library = _Cuda(["nvcuda.dll" if os.name == "nt" else "libcuda.so.1"], "NVIDIA's driver is not installed")
    return [_Gpu(library, ordinal) for ordinal in range(library.device_count)]
