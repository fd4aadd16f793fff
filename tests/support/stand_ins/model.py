"""What CUDA and HIP have in common: memory, streams, events, capture and launches."""

import ctypes
import itertools
import math
import mmap
import threading
from collections import Counter
from dataclasses import dataclass, field

from clcbuild.runtime.devices import KernelError
from clcbuild_emulator.driver import Grid, Library, Memory
from support.stand_ins.boundary import Byte, Int, Pointer, Short, Size, Status, Unsigned, export

# Both vendors' error codes.
INVALID_VALUE, OUT_OF_MEMORY, NOT_INITIALIZED, NO_DEVICE, INVALID_DEVICE = 1, 2, 3, 100, 101
INVALID_IMAGE, INVALID_CONTEXT, NO_BINARY, INVALID_HANDLE, NOT_FOUND, NOT_READY = 200, 201, 209, 400, 500, 600
ILLEGAL_ADDRESS, CAPTURE_UNSUPPORTED, CAPTURE_ISOLATION = 700, 900, 905
PER_THREAD = 2
_RELAXED = _DISABLE_TIMING = 2
#: By the clock of a stand-in, each kernel takes this long, and nothing else takes any time.
KERNEL_SECONDS = 0.25


def put(address, value, kind=ctypes.c_int):
    kind.from_address(address).value = value


@dataclass(eq=False)
class Context:
    """Streams, events, modules and functions each belong to one, and end with it."""

    device: int
    alive: bool = True
    identity: int = field(default_factory=itertools.count(1).__next__)

    def __post_init__(self):
        self.default_stream = Stream(self)


@dataclass(eq=False)
class Stream:
    """No stream waits for another unless it is told to."""

    context: Context
    work: list = field(default_factory=list)
    done: int = 0
    graph: list | None = None

    def add(self, operation):
        (self.work if self.graph is None else self.graph).append(operation)

    def finish(self, end=None):
        while self.done < (len(self.work) if end is None else end):
            self.done += 1
            self.work[self.done - 1]()


@dataclass
class Event:
    context: Context
    is_timed: bool
    stream: Stream | None = None
    position: int = 0
    time: float | None = None


@dataclass
class Module:
    context: Context
    image: bytes
    library: Library


@dataclass
class Function:
    context: Context
    image: bytes
    library: Library
    name: str
    pointers: list[int]
    """The numbers of the parameters that are global pointers."""
    max_dynamic: int | None = None

    @property
    def device(self):
        return self.context.device

    @property
    def description(self):
        return self.library.kernels[self.name]


@dataclass
class Launch:
    function: Function
    grid: tuple[int, ...]
    stream: Stream


class Model:
    """One process's view of a machine with one GPU for each of `gpus`."""

    prefix: str

    def __init__(self, gpus, version):
        self.gpus, self.version = gpus, version
        self.violations = []
        """Calls that broke a rule, and faults of kernels."""
        self.calls = Counter()
        self.launches = []
        self.failing = {}
        """The status that a symbol is made to return."""
        self.allocations = {}
        """The size and device of each that is live."""
        self.memory_bytes, self.clock = 8 << 30, 0.0
        self.primary = [Context(device) for device in range(len(gpus))]
        self.buffer_ids = {}
        self._rooms, self._handles, self._numbers = [], {}, itertools.count(0x7F00_0000_1000, 16)
        self._lock, self.thread = threading.RLock(), threading.local()
        self._started = False

    def serve(self, symbol, method, arguments):
        with self._lock:
            self.calls[symbol] += 1
            if symbol in self.failing:
                raise Status(self.failing[symbol])
            early = "Init" in symbol or "Error" in symbol
            self.require(self._started or early, NOT_INITIALIZED, f"{symbol} before initialisation")
            return method(self, *arguments)

    def require(self, condition, status, rule):
        if not condition:
            self.violations.append(rule)
            raise Status(status)

    # What a framework would do.

    def allocate(self, size, device=0):
        self._rooms.append(room := mmap.mmap(-1, size))
        address = ctypes.addressof(ctypes.c_char.from_buffer(room))
        self.allocations[address], self.buffer_ids[address] = (size, device), len(self._rooms)
        return address

    def release(self, address):
        ctypes.memset(address, 0xDD, self.allocations.pop(address, (0,))[0])

    def new_stream(self, device=0, context=None):
        return self.new_handle(Stream(context or self.primary[device]))

    def stream(self, handle, device=0, context=None):
        context = context or self.primary[device]
        if handle == PER_THREAD:
            return self._handles.setdefault((threading.get_ident(), context), Stream(context))
        return self._handles[handle] if handle else context.default_stream

    def make_wait(self, stream, first, position):
        """`stream` waits for the operations of `first` up to `position`, or for all that are captured."""
        self.require((stream.graph is None) == (first.graph is None), CAPTURE_ISOLATION, "a wait crosses a capture")
        if stream.graph is None:
            stream.add(lambda: first.finish(position))
        elif stream is not first:
            stream.graph += [each for each in first.graph if each not in stream.graph]

    def finish(self):
        for stream in self._streams():
            stream.finish()

    # Helpers of the calls.

    def new_handle(self, thing):
        self._handles[handle := next(self._numbers)] = thing
        return handle

    def current(self):
        """The ordinal of the calling thread's device."""
        raise NotImplementedError

    def context(self):
        """The calling thread's."""
        return self.primary[self.current()]

    def own(self, handle, kind, anywhere=False):
        """What a handle stands for. It must be of the current context, unless it may be of any."""
        if kind is Stream and handle in (0, PER_THREAD):
            return self.stream(handle, context=self.context())
        thing = self._handles.get(handle)
        self.require(isinstance(thing, kind), INVALID_HANDLE, f"{handle:#x} is no {kind.__name__}")
        self.require(thing.context.alive, INVALID_HANDLE, f"the {kind.__name__} ended with its context")
        self.require(anywhere or thing.context is self.context(), INVALID_HANDLE, f"another context's {kind.__name__}")
        return thing

    def device_of(self, address, size=0):
        spans = self.allocations.items()
        return next((device for start, (room, device) in spans if start <= address <= start + room - size), None)

    def _streams(self):
        things = [*self.primary, *self._handles.values()]
        streams = (each.default_stream if isinstance(each, Context) else each for each in things)
        return [each for each in streams if isinstance(each, Stream)]

    def unsafe(self, what):
        capturing = any(stream.graph is not None for stream in self._streams())
        relaxed = getattr(self.thread, "mode", 0) == _RELAXED
        self.require(relaxed or not capturing, CAPTURE_UNSUPPORTED, f"{what} spoils a capture")

    def gpu(self, device):
        self.require(0 <= device < len(self.gpus), INVALID_DEVICE, f"there is no device {device}")
        return self.gpus[device]

    # The calls.

    @export("{}Init")
    def init(self, flags: Unsigned):
        self.require(flags == 0, INVALID_VALUE, "flags must be 0")
        self._started = bool(self.gpus)
        return 0 if self.gpus else NO_DEVICE

    @export("cuDriverGetVersion", "hipRuntimeGetVersion")
    def get_version(self, out: Pointer):
        put(out, self.version)

    @export("cuDeviceGetCount", "hipGetDeviceCount")
    def count(self, out: Pointer):
        put(out, len(self.gpus))

    @export("{}DeviceGet")
    def get_device(self, out: Pointer, ordinal: Int):
        self.gpu(ordinal)
        put(out, ordinal)

    @export("{}DeviceGetName")
    def get_name(self, out: Pointer, size: Int, device: Int):
        name = f"Stand-in {self.gpu(device).partition(':')[0]}".encode()[: size - 1] + b"\0"
        ctypes.memmove(out, name, len(name))

    @export("{}DeviceGetAttribute")
    def get_attribute(self, out: Pointer, attribute: Int, device: Int):
        put(out, self.attributes(self.gpu(device))[attribute])

    @export("cuDeviceTotalMem_v2", "hipDeviceTotalMem")
    def total_memory(self, out: Pointer, device: Int):
        self.gpu(device)
        put(out, self.memory_bytes, ctypes.c_size_t)

    @export("{}PointerGetAttribute")
    def get_pointer_attribute(self, out: Pointer, attribute: Int, address: Pointer):
        self.require(attribute in (7, 9), INVALID_VALUE, "only BUFFER_ID and DEVICE_ORDINAL are modelled")
        if (device := self.device_of(address, 1)) is None:
            raise Status(INVALID_VALUE)
        put(out, *((device,) if attribute == 9 else (self.buffer_ids[address], ctypes.c_uint64)))

    @export("{}ModuleLoadData")
    def load(self, out: Pointer, address: Pointer):
        self.unsafe("loading a module")
        image = _read_image(address)
        self.check_image(image, self.gpus[self.current()])
        put(out, self.new_handle(Module(self.context(), image, self.translate(image))), ctypes.c_void_p)

    @export("{}ModuleGetFunction")
    def get_function(self, out: Pointer, module: Pointer, name: Pointer):
        loaded, name = self.own(module, Module), ctypes.string_at(name).decode()
        self.require(name in loaded.library.kernels, NOT_FOUND, f"there is no kernel {name}")
        function = Function(self.context(), loaded.image, loaded.library, name, self.read_pointers(loaded.image, name))
        put(out, self.new_handle(function), ctypes.c_void_p)

    @export("{}FuncGetAttribute")
    def get_function_attribute(self, out: Pointer, attribute: Int, handle: Pointer):
        function = self.own(handle, Function)
        put(out, {0: function.description.most_items, 1: function.description.local_bytes}[attribute])

    @export("cuMemAlloc_v2", "hipMalloc")
    def malloc(self, out: Pointer, size: Size):
        self.unsafe("allocating")
        self.require(size, INVALID_VALUE, "an allocation must not be empty")
        if (
            size + sum(used for used, device in self.allocations.values() if device == self.current())
            > self.memory_bytes
        ):
            raise Status(OUT_OF_MEMORY)
        put(out, self.allocate(size, self.current()), ctypes.c_void_p)

    @export("cuMemFree_v2", "hipFree")
    def free(self, address: Pointer):
        self.unsafe("freeing")
        self.require(address in self.allocations, INVALID_VALUE, "freeing what is not allocated")
        self.release(address)

    @export("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync")
    def upload(self, to: Pointer, source: Pointer, size: Size, stream: Pointer):
        self._copy(to, source, size, stream, on_device=to)

    @export("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync")
    def download(self, to: Pointer, source: Pointer, size: Size, stream: Pointer):
        self._copy(to, source, size, stream, on_device=source)

    @export("cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync")
    def copy(self, to: Pointer, source: Pointer, size: Size, stream: Pointer):
        self.require(abs(to - source) >= size, INVALID_VALUE, "the ranges of a copy overlap")
        self._require_own(source, size)
        self._copy(to, source, size, stream, on_device=to)

    @export("{}MemsetD8Async")
    def fill_8(self, to: Pointer, value: Byte, count: Size, stream: Pointer):
        self._fill(to, value, 1, count, stream)

    @export("{}MemsetD16Async")
    def fill_16(self, to: Pointer, value: Short, count: Size, stream: Pointer):
        self._fill(to, value, 2, count, stream)

    @export("{}MemsetD32Async")
    def fill_32(self, to: Pointer, value: Unsigned, count: Size, stream: Pointer):
        self._fill(to, value, 4, count, stream)

    def _fill(self, to, value, width, count, stream):
        self.require(to % width == 0, INVALID_VALUE, "a fill is not aligned")
        self._require_own(to, width * count)
        self.own(stream, Stream).add(lambda: ctypes.memmove(to, value.to_bytes(width, "little") * count, width * count))

    def _require_own(self, address, size):
        self.require(self.device_of(address, size) == self.current(), INVALID_VALUE, "a range leaves its allocation")

    def _copy(self, to, source, size, stream, on_device):
        self._require_own(on_device, size)
        self.own(stream, Stream).add(lambda: ctypes.memmove(to, source, size))

    @export("{}StreamSynchronize")
    def synchronize(self, handle: Pointer):
        self.unsafe("waiting")
        stream = self.own(handle, Stream)
        self.require(stream.graph is None, CAPTURE_UNSUPPORTED, "waiting for a capturing stream")
        stream.finish()

    @export("cuCtxSynchronize", "hipDeviceSynchronize")
    def synchronize_all(self):
        for stream in [each for each in self._streams() if each.context is self.context()]:
            self.require(stream.graph is None, CAPTURE_UNSUPPORTED, "waiting for a device that is capturing")
            stream.finish()

    @export("{}StreamIsCapturing")
    def is_capturing(self, stream: Pointer, out: Pointer):
        put(out, self.own(stream, Stream, anywhere=True).graph is not None)

    @export("{}ThreadExchangeStreamCaptureMode")
    def exchange_mode(self, mode: Pointer):
        given = ctypes.c_int.from_address(mode).value
        self.require(given in (0, 1, 2), INVALID_VALUE, "an unknown capture mode")
        put(mode, getattr(self.thread, "mode", 0))
        self.thread.mode = given

    @export("cuEventCreate", "hipEventCreateWithFlags")
    def create_event(self, out: Pointer, flags: Unsigned):
        self.require(flags in (0, _DISABLE_TIMING), INVALID_VALUE, "other flags are not modelled")
        put(out, self.new_handle(Event(self.context(), not flags)), ctypes.c_void_p)

    @export("{}EventRecord")
    def record(self, handle: Pointer, stream: Pointer):
        event = self.own(handle, Event)
        event.stream = self.own(stream, Stream)
        if event.is_timed:
            event.time = None
            event.stream.add(lambda: setattr(event, "time", self.clock))
        event.position = len(event.stream.work)

    @export("{}EventSynchronize")
    def synchronize_event(self, handle: Pointer):
        self.unsafe("waiting")
        event = self.own(handle, Event)
        event.stream.finish(event.position)

    @export("{}EventElapsedTime")
    def elapsed_time(self, out: Pointer, start: Pointer, end: Pointer):
        first, second = self.own(start, Event), self.own(end, Event)
        self.require(first.is_timed and second.is_timed, INVALID_HANDLE, "an event without timing")
        self.require(None not in (first.time, second.time), NOT_READY, "an event that has not happened")
        put(out, 1000 * (second.time - first.time), ctypes.c_float)

    @export("{}StreamWaitEvent")
    def wait(self, handle: Pointer, event: Pointer, flags: Unsigned):
        stream, recorded = self.own(handle, Stream), self.own(event, Event, anywhere=True)
        self.make_wait(stream, recorded.stream, recorded.position)

    @export("{}EventQuery")
    def query(self, handle: Pointer):
        self.unsafe("querying an event")
        event = self.own(handle, Event)
        if event.stream and event.stream.done < event.position:
            raise Status(NOT_READY)

    @export("cuLaunchKernel", "hipModuleLaunchKernel")
    def launch(
        self,
        handle: Pointer,
        grid_x: Unsigned,
        grid_y: Unsigned,
        grid_z: Unsigned,
        block_x: Unsigned,
        block_y: Unsigned,
        block_z: Unsigned,
        dynamic: Unsigned,
        stream: Pointer,
        pointers: Pointer,
        extra: Pointer,
    ):
        function, queue = self.own(handle, Function), self.own(stream, Stream)
        grid, block = (grid_x, grid_y, grid_z), (block_x, block_y, block_z)
        self.require(pointers and not extra, INVALID_VALUE, "only kernelParams is modelled")
        self.require(min(*grid, *block) > 0, INVALID_VALUE, "an empty launch")
        self.require(grid_x < 2**31 and max(grid_y, grid_z) <= 65535, INVALID_VALUE, f"the grid {grid} is too large")
        description = function.description
        self.require(math.prod(block) <= description.most_items, INVALID_VALUE, f"the block {block} is too large")
        required = tuple(description.required_local_size)
        self.require(required in ((), block), INVALID_VALUE, f"the block {block} is not the required one")
        self.check_launch(function, grid, block, dynamic)
        values = [
            ctypes.string_at(ctypes.c_void_p.from_address(pointers + 8 * index).value, size)
            for index, (_, size) in enumerate(description.parameters)
        ]

        def run():
            self.clock += KERNEL_SECONDS
            for address in (int.from_bytes(values[index], "little") for index in function.pointers):
                reachable = not address or self.device_of(address) == function.device
                self.require(reachable, ILLEGAL_ADDRESS, f"{function.name} was given memory that its GPU does not have")
            own = [(start, size) for start, (size, device) in self.allocations.items() if device == function.device]
            memories = [Memory(start, size, start, True, "an allocation") for start, size in own]
            try:
                function.library.run(function.name, Grid(grid, block, dynamic), values, memories)
            except KernelError as error:
                self.require(False, ILLEGAL_ADDRESS, str(error))

        self.launches.append(Launch(function, grid, queue))
        queue.add(run)


def _read_image(address):
    """A driver is told no size: text ends at a zero, and an ELF file with its last table."""
    if ctypes.string_at(address, 4) != b"\x7fELF":
        return ctypes.string_at(address)
    header = ctypes.string_at(address, 64)

    def number(start, size):
        return int.from_bytes(header[start : start + size], "little")

    ends = number(32, 8) + number(54, 2) * number(56, 2), number(40, 8) + number(58, 2) * number(60, 2)
    return ctypes.string_at(address, max(ends))
