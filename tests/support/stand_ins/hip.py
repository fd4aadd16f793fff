"""The stand-in for libamdhip64. Its GPUs are named like `gfx90a:sramecc+:xnack-`."""

import ctypes
import functools
import io
import re

import msgpack
from elftools.elf.elffile import ELFFile

from support import emulating
from support.stand_ins.boundary import Int, Pointer, Status, export
from support.stand_ins.model import INVALID_IMAGE, INVALID_VALUE, NO_BINARY, Model, put

_LOCAL_MEMORY = 64 << 10
_GENERIC = {"gfx9-generic": "gfx90[02469c]", "gfx9-4-generic": "gfx9[45].", "gfx10-1-generic": "gfx101."}
_GENERIC |= {"gfx10-3-generic": "gfx103.", "gfx11-generic": "gfx11..", "gfx12-generic": "gfx120."}
_ERRORS = {2: b"hipErrorOutOfMemory", 100: b"hipErrorNoDevice", 700: b"hipErrorIllegalAddress", 0: b"hipErrorUnknown"}

#: The constants that the driver uses, as hip_runtime_api.h spells them.
CONSTANTS = {
    "hipDeviceAttributeMaxSharedMemoryPerBlock": 74,
    "hipDeviceAttributeMaxThreadsPerBlock": 56,
    "hipDeviceAttributeMultiprocessorCount": 63,
    "hipDeviceAttributeWarpSize": 87,
    "HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL": 9,
    "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK": 0,
    "HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES": 1,
    "hipStreamCaptureModeRelaxed": 2,
    "hipEventDisableTiming": 2,
    "hipEventDefault": 0,
    "hipErrorOutOfMemory": 2,
    "hipErrorNotInitialized": 3,
    "hipErrorNotReady": 600,
    "sizeof(((hipDeviceProp_t *)0)->name)": 256,
    "sizeof(hipDeviceProp_t) <= 8192": 1,
}


@functools.cache
def _metadata(image):
    (note,) = ELFFile(io.BytesIO(image)).get_section_by_name(".note").iter_notes()
    return msgpack.unpackb(note["n_descdata"])


class Hip(Model):
    prefix = kind = "hip"

    def __init__(self, gpus=("gfx1100", "gfx1100"), version=60443482):
        super().__init__(gpus, version)
        self.last_error = 0
        """What a framework's next `hipGetLastError` would take for a failure of its own."""

    def serve(self, symbol, method, arguments):
        try:
            return super().serve(symbol, method, arguments)
        except Status as status:
            self.last_error = status.args[0]
            raise

    def attributes(self, gpu):
        return {56: 1024, 63: 48, 74: _LOCAL_MEMORY, 87: 64 if gpu.startswith("gfx9") else 32}

    def current(self):
        return getattr(self.thread, "device", 0)

    selected = property(current)

    def check_image(self, image, gpu):
        metadata = _metadata(image)
        built, *needed = metadata["amdhsa.target"].partition("--")[2].split(":")
        processor, *modes = gpu.split(":")
        self.require(re.fullmatch(_GENERIC.get(built, built), processor), NO_BINARY, f"{built} on {gpu}")
        self.require(set(needed) <= set(modes), NO_BINARY, f"{needed} on {gpu}")
        self.require(built not in _GENERIC or self.version >= 60400000, INVALID_IMAGE, "a generic object before 6.4")

    def translate(self, image):
        return emulating.load(image, _metadata(image)["amdhsa.target"].partition("--")[2].partition(":")[0])

    def read_pointers(self, image, name):
        (kernel,) = (each for each in _metadata(image)["amdhsa.kernels"] if each[".name"] == name)
        own = [each for each in kernel[".args"] if not each[".value_kind"].startswith("hidden_")]
        kinds = [each[".value_kind"] for each in own]
        self.require(set(kinds) <= {"global_buffer", "by_value"}, INVALID_VALUE, f"HIP cannot pass all of {kinds}")
        return [index for index, kind in enumerate(kinds) if kind == "global_buffer"]

    def check_launch(self, function, grid, block, dynamic):
        self.require(grid[0] * block[0] < 2**32, INVALID_VALUE, "2**32 work-items or more in x")
        self.require(dynamic + function.description.local_bytes <= _LOCAL_MEMORY, INVALID_VALUE, "too much LDS")

    @export("hipGetDevice")
    def get_current(self, out: Pointer):
        put(out, self.current())

    @export("hipSetDevice")
    def set_current(self, device: Int):
        self.gpu(device)
        self.thread.device = device

    @export("hipGetDeviceProperties")
    def get_properties(self, out: Pointer, device: Int):
        """ROCm 5's hipDeviceProp_t, which later releases keep under this symbol."""
        properties = b"Not the gfx000".ljust(396, b"\0") + self.gpu(device).encode().ljust(396, b"\0")
        ctypes.memmove(out, properties, len(properties))

    @export("hipGetErrorName", result="const char *")
    def error_name(self, status: Int):
        return ctypes.cast(_ERRORS.get(status, _ERRORS[0]), ctypes.c_void_p).value

    @export("hipGetLastError")
    def get_last_error(self):
        status, self.last_error = self.last_error, 0
        return status
