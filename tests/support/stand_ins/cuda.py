"""The stand-in for libcuda. Its GPUs are named like `sm_86`."""

import ctypes
import re

from support import emulating
from support.stand_ins import model
from support.stand_ins.boundary import Int, Pointer, Status, Unsigned, export
from support.stand_ins.model import INVALID_CONTEXT, INVALID_VALUE, Context, Function, Model, Stream, put

_INVALID_PTX, _UNSUPPORTED_PTX, _DESTROYED = 218, 222, 709
_CONTEXTS = 0x5500_0000_0000
_DEFAULT_SHARED = 48 << 10

#: The constants that the driver uses, by their names in cuda.h.
CONSTANTS = {
    "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK": 1,
    "CU_DEVICE_ATTRIBUTE_WARP_SIZE": 10,
    "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT": 16,
    "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X": 5,
    "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y": 6,
    "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z": 7,
    "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK": 8,
    "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR": 75,
    "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR": 76,
    "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": 97,
    "CU_POINTER_ATTRIBUTE_BUFFER_ID": 7,
    "CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL": 9,
    "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK": 0,
    "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES": 1,
    "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES": 8,
    "CU_JIT_ERROR_LOG_BUFFER": 5,
    "CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES": 6,
    "CU_STREAM_CAPTURE_MODE_RELAXED": 2,
    "CU_EVENT_DISABLE_TIMING": 2,
    "CU_EVENT_DEFAULT": 0,
    "CUDA_ERROR_OUT_OF_MEMORY": model.OUT_OF_MEMORY,
    "CUDA_ERROR_NOT_INITIALIZED": model.NOT_INITIALIZED,
    "CUDA_ERROR_INVALID_CONTEXT": INVALID_CONTEXT,
    "CUDA_ERROR_INVALID_HANDLE": model.INVALID_HANDLE,
    "CUDA_ERROR_CONTEXT_IS_DESTROYED": _DESTROYED,
    "CUDA_ERROR_NOT_READY": model.NOT_READY,
}
_ERRORS = {
    2: b"CUDA_ERROR_OUT_OF_MEMORY",
    100: b"CUDA_ERROR_NO_DEVICE",
    200: b"CUDA_ERROR_INVALID_IMAGE",
    222: b"CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    700: b"CUDA_ERROR_ILLEGAL_ADDRESS",
}


class Cuda(Model):
    prefix, kind = "cu", "cuda"

    def __init__(self, gpus=("sm_86", "sm_86"), version=13000, newest_ptx=(9, 0), cubins=None):
        super().__init__(gpus, version)
        self.newest_ptx = newest_ptx
        self.cubins = cubins or {}
        """The PTX of each cubin that it may be given."""
        self.retained = set()

    def attributes(self, gpu):
        major, minor = divmod(int(gpu[3:]), 10)
        return {1: 1024, 5: 2**31 - 1, 6: 65535, 7: 65535, 10: 32, 16: 28} | {
            8: _DEFAULT_SHARED,
            75: major,
            76: minor,
            97: 99 << 10 if major >= 7 else _DEFAULT_SHARED,
        }

    def current(self):
        return self.context().device

    def context(self):
        self.require(self._current_context(), INVALID_CONTEXT, "no context is current")
        self.require(self._current_context().alive, _DESTROYED, "the current context was destroyed")
        return self._current_context()

    def _current_context(self):
        return getattr(self.thread, "foreign", None) or (None if self.selected is None else self.primary[self.selected])

    def _handle_of(self, context):
        """A primary context keeps its handle through a reset."""
        return getattr(context, "handle", _CONTEXTS + context.device)

    def _usable_context(self):
        """For the calls that a program may make to find out whether there is one."""
        if (context := self._current_context()) is None or not context.alive:
            raise Status(_DESTROYED if context else INVALID_CONTEXT)
        return context

    def new_context(self, device=0):
        """One that is not primary, as a green context or PyCUDA's. Set `thread.foreign` to make it current."""
        context = Context(device)
        context.handle = self.new_handle(context)
        return context

    def reset(self, device=0):
        """As `cuDevicePrimaryCtxReset`, which leaves the context current and unusable until it is retained again."""
        self.primary[device].alive = False
        for address in [address for address, (_, owner) in self.allocations.items() if owner == device]:
            self.release(address)

    def activate(self, device=0):
        if not self.primary[device].alive:
            self.primary[device] = Context(device)

    @property
    def selected(self):
        return getattr(self.thread, "device", None)

    def check_image(self, image, gpu):
        capability = int(gpu[3:])
        if image.startswith(b"\x7fELF"):
            flags = int.from_bytes(image[48:52], "little")
            built = flags >> 8 & 0xFF if image[8] >= 8 else flags & 0xFF
            self.require(built // 10 == capability // 10 and built <= capability, model.NO_BINARY, "a foreign cubin")
            if self.version < 13000:  # The cubins here are from CUDA 13's ptxas.
                raise Status(model.INVALID_IMAGE)
            return
        built = int(re.search(rb"\.target sm_(\d+)", image)[1])
        self.require(built <= capability, _INVALID_PTX, "PTX for a later GPU")
        self.require(not re.search(rb"\.ptr \.(shared|const)", image), _INVALID_PTX, "an OpenCL kernel's parameters")
        if tuple(map(int, re.search(rb"\.version (\d+)\.(\d+)", image).groups())) > self.newest_ptx:
            raise Status(_UNSUPPORTED_PTX)

    def translate(self, image):
        ptx = self._ptx_of(image)
        return emulating.load(ptx, re.search(rb"\.target (sm_\w+)", ptx)[1].decode())

    def _ptx_of(self, image):
        """NVIDIA's machine code is not documented, so a cubin runs as the PTX that it was made from."""
        return (
            next(ptx for cubin, ptx in self.cubins.items() if cubin.startswith(image))
            if image[:1] == b"\x7f"
            else image
        )

    def read_pointers(self, image, name):
        entry = re.search(rf"\.entry {name}\s*\(([^)]*)\)", self._ptx_of(image).decode("latin-1"))
        return [index for index, text in enumerate(entry[1].split(",")) if ".ptr" in text]

    def check_launch(self, function, grid, block, dynamic):
        self.require(block[2] <= 64, INVALID_VALUE, "a block has at most 64 threads in z")
        default = _DEFAULT_SHARED - function.description.local_bytes
        allowed = default if function.max_dynamic is None else function.max_dynamic
        self.require(dynamic <= allowed, INVALID_VALUE, "more shared memory than the function was allowed")

    @export("cuDevicePrimaryCtxRetain")
    def retain(self, out: Pointer, device: Int):
        self.gpu(device)
        self.retained.add(device)
        self.activate(device)
        put(out, _CONTEXTS + device, ctypes.c_void_p)

    @export("cuDevicePrimaryCtxGetState")
    def get_state(self, device: Int, flags: Pointer, active: Pointer):
        put(flags, 0)
        put(active, self.primary[device].alive)

    @export("cuCtxGetCurrent")
    def get_context(self, out: Pointer):
        put(out, (context := self._current_context()) and self._handle_of(context), ctypes.c_void_p)

    @export("cuCtxSetCurrent")
    def set_context(self, context: Pointer):
        self.thread.foreign = foreign = self._handles.get(context)
        is_primary = 0 <= context - _CONTEXTS < len(self.gpus)
        self.require(not context or is_primary or isinstance(foreign, Context), INVALID_CONTEXT, "not a context")
        self.thread.device = context - _CONTEXTS if is_primary else None

    @export("cuCtxGetDevice")
    def get_context_device(self, out: Pointer):
        put(out, self._usable_context().device)

    @export("cuCtxGetId")
    def get_context_id(self, context: Pointer, out: Pointer):
        self.require(self.version >= 12000, model.NOT_FOUND, "cuCtxGetId came with CUDA 12")
        named = (self._handles.get(context) or self.primary[context - _CONTEXTS]) if context else self._usable_context()
        if not named.alive:
            raise Status(_DESTROYED)
        put(out, named.identity, ctypes.c_uint64)

    @export("cuStreamGetCtx")
    def get_stream_context(self, stream: Pointer, out: Pointer):
        put(out, self._handle_of(self.own(stream, Stream, anywhere=True).context), ctypes.c_void_p)

    @export("cuFuncSetAttribute")
    def set_function_attribute(self, handle: Pointer, attribute: Int, value: Int):
        function = self.own(handle, Function)
        most = self.attributes(self.gpus[function.device])[97] - function.description.local_bytes
        self.require(attribute == 8 and 0 <= value <= most, INVALID_VALUE, "past the opt-in limit")
        function.max_dynamic = value

    @export("cuModuleLoadDataEx")
    def load_with_log(self, out: Pointer, image: Pointer, count: Unsigned, options: Pointer, values: Pointer):
        keys, settings = (ctypes.c_int * count).from_address(options), (ctypes.c_void_p * count).from_address(values)
        given = dict(zip(keys, settings, strict=True))
        try:
            self.load(out, image)
        except Status:
            log = b"the compiler's own words\n"[: given[6] - 1] + b"\0"
            ctypes.memmove(given[5], log, len(log))
            raise

    @export("cuGetErrorName")
    def error_name(self, status: Int, out: Pointer):
        put(out, _ERRORS.get(status), ctypes.c_char_p)
        return 0 if status in _ERRORS else INVALID_VALUE
