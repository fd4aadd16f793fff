"""Calls the system's OpenCL loader. It uses nothing newer than OpenCL 1.2, as macOS has, unless the caller does."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from clcbuild.runtime.devices import DeviceError
from clcbuild.runtime.memory import OutOfMemory

LIBRARY_VARIABLE = "CLCBUILD_OPENCL_LIBRARY"
_PATHS = {"win32": ["OpenCL.dll"], "darwin": ["/System/Library/Frameworks/OpenCL.framework/OpenCL"]}

#: Each call's parameters: a pointer or handle, an unsigned int, a size, or 64 bits of flags.
_TYPES = {"p": c_void_p, "u": c_uint, "z": c_size_t, "f": c_uint64}
_WAITING = "upp"  # The events to wait for, and the place for the command's own.
_PARAMETERS = {
    "GetPlatformIDs": "upp",
    "GetDeviceIDs": "pfupp",
    "CreateContext": "pupppp",
    "CreateCommandQueue": "ppfp",
    "CreateBuffer": "pfzpp",
    "CreateSubBuffer": "pfupp",
    "CreateImage": "pfpppp",
    "CreateSampler": "puuup",
    "CreateProgramWithSource": "puppp",
    "CreateProgramWithBinary": "puppppp",
    "CreateProgramWithIL": "ppzp",
    "CreateKernel": "ppp",
    "BuildProgram": "pupppp",
    "GetSupportedImageFormats": "pfuupp",
    "GetProgramBuildInfo": "ppuzpp",
    "GetKernelWorkGroupInfo": "ppuzpp",
    "GetKernelArgInfo": "puuzpp",
    "SetKernelArg": "puzp",
    "SetKernelArgSVMPointer": "pup",
    "SVMAlloc": "pfzu",
    "SVMFree": "pp",
    "WaitForEvents": "up",
    "EnqueueNDRangeKernel": "ppuppp" + _WAITING,
    "EnqueueReadBuffer": "ppuzzp" + _WAITING,
    "EnqueueWriteBuffer": "ppuzzp" + _WAITING,
    "EnqueueCopyBuffer": "pppzzz" + _WAITING,
    "EnqueueCopyBufferRect": "ppppppzzzz" + _WAITING,
    "EnqueueCopyBufferToImage": "pppzpp" + _WAITING,
    "EnqueueCopyImageToBuffer": "pppppz" + _WAITING,
    "EnqueueFillBuffer": "pppzzz" + _WAITING,
    "EnqueueMigrateMemObjects": "pupf" + _WAITING,
    "EnqueueMarkerWithWaitList": "p" + _WAITING,
    "EnqueueBarrierWithWaitList": "p" + _WAITING,
}

#: The names of the statuses from -1 down, and from -30 down.
_FAILURES = """DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE MEM_OBJECT_ALLOCATION_FAILURE
    OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP IMAGE_FORMAT_MISMATCH
    IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE MISALIGNED_SUB_BUFFER_OFFSET
    EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST COMPILE_PROGRAM_FAILURE LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE
    DEVICE_PARTITION_FAILED KERNEL_ARG_INFO_NOT_AVAILABLE"""
_INVALID = """VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE HOST_PTR MEM_OBJECT
    IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM PROGRAM_EXECUTABLE KERNEL_NAME
    KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE KERNEL_ARGS WORK_DIMENSION WORK_GROUP_SIZE WORK_ITEM_SIZE
    GLOBAL_OFFSET EVENT_WAIT_LIST EVENT OPERATION GL_OBJECT BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY
    IMAGE_DESCRIPTOR"""
_NO_ROOM = (-4, -6, -61)  # For a memory object, on the host, and for one buffer of that size.


def failure(name: str, status: int) -> DeviceError:
    names = dict(enumerate(_FAILURES.split(), 1)) | dict(enumerate((f"INVALID_{x}" for x in _INVALID.split()), 30))
    text = f"CL_{names[-status]}" if -status in names else "an unknown error"
    return (OutOfMemory if status in _NO_ROOM else DeviceError)(f"cl{name} failed with {text} ({status})")


class Api:
    """The loader's functions, by their names without `cl`."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._functions: dict[str, Any] = {}
        # One answer for every copy of this module, since a driver that any has started has lost its threads.
        self.forked = vars(sys).setdefault("_clcbuild_opencl_process", os.getpid()) != os.getpid()
        if os.name == "posix":
            os.register_at_fork(after_in_child=lambda: setattr(self, "forked", True))

    def quick(self, name: str) -> Callable[..., int]:
        """`symbol`, for a function that does not wait, and so can keep the GIL."""
        return ctypes.cast(self.symbol(name), ctypes.PYFUNCTYPE(c_int))

    def symbol(self, name: str) -> Any:
        """A function with no declared parameters, which is quicker. It takes ctypes values, bytes and C ints."""
        try:
            return self._library[f"cl{name}"]
        except AttributeError as error:
            raise DeviceError(f"the OpenCL loader is too old: {error}") from None

    def function(self, name: str) -> Any:
        self.refuse_fork()
        if name not in self._functions:
            function = self.symbol(name)
            codes = _PARAMETERS.get(name, "puzpp" if name.endswith("Info") else "p")
            function.argtypes = [_TYPES[code] for code in codes]
            function.restype = c_void_p if name.startswith(("Create", "SVMAlloc")) else c_int
            self._functions[name] = function
        return self._functions[name]

    def refuse_fork(self) -> None:
        if self.forked:
            raise DeviceError(
                "OpenCL was started before this process was forked, and cannot be used in the child; "
                'start processes with the "spawn" or "forkserver" method'
            )

    def call(self, name: str, *arguments: Any) -> None:
        if status := self.function(name)(*arguments):
            raise failure(name, status)

    def create(self, what: str, *arguments: Any) -> int:
        status = c_int()
        handle: int = self.function(f"Create{what}")(*arguments, byref(status))
        if status.value:
            raise failure(f"Create{what}", status.value)
        return handle

    def release(self, what: str, handle: int) -> None:
        if not self.forked:  # It is the parent's.
            self.function(f"Release{what}")(handle)

    def release_with(self, owner: object, what: str, handle: int) -> int:
        """Tie a handle's life to `owner`'s. At exit nothing is released, since a driver may be gone by then."""
        weakref.finalize(owner, self.release, what, handle).atexit = False
        return handle

    def info(self, what: str, *question: int) -> bytes:
        """The answer of `clGet...Info`."""
        size = c_size_t()
        self.call(f"Get{what}Info", *question, 0, None, byref(size))
        answer = ctypes.create_string_buffer(size.value)
        if size.value:
            self.call(f"Get{what}Info", *question, size.value, answer, None)
        return answer.raw

    def number(self, what: str, *question: int) -> int:
        return int.from_bytes(self.info(what, *question), sys.byteorder)

    def sizes(self, what: str, *question: int) -> tuple[int, ...]:
        return tuple(size for (size,) in struct.iter_unpack("N", self.info(what, *question)))

    def text(self, what: str, *question: int) -> str:
        return self.info(what, *question).partition(b"\0")[0].decode(errors="replace").strip()

    def handles(self, name: str, *arguments: int) -> list[int]:
        """The answer of `clGet...IDs`. A loader with no driver, and a driver with no device, report a failure."""
        count = c_uint()
        if self.function(name)(*arguments, 0, None, byref(count)) or not count.value:
            return []
        self.call(name, *arguments, count.value, found := (c_void_p * count.value)(), None)
        return list(found)


handle_bytes = struct.Struct("P").pack


def handle_array(handles: Sequence[int]) -> Any:
    return (c_void_p * len(handles))(*handles) if handles else None


def size_array(*sizes: int) -> Any:
    return (c_size_t * len(sizes))(*sizes)


@functools.cache
def load() -> Api:
    errors = []
    for path in _paths():
        try:
            return Api(ctypes.CDLL(path))
        except OSError as error:
            errors.append(error)
    raise DeviceError(f"no OpenCL loader is installed; it comes with a device's OpenCL driver ({errors[0]})")


def _paths() -> Iterator[str]:
    if chosen := os.environ.get(LIBRARY_VARIABLE):
        yield chosen
        return
    yield from _PATHS.get(sys.platform, ["libOpenCL.so.1", "libOpenCL.so"])
    # PyOpenCL's wheels for Linux bring a loader of their own, whose symbols its extension module leads to.
    if (extension := sys.modules.get("pyopencl._cl")) and sys.platform == "linux":
        yield str(extension.__file__)
