"""Enough of CuPy and of PyTorch for the kit, over a stand-in driver. Their operations wait in their streams."""

import contextlib
import ctypes
import functools
import sys
import threading
from types import SimpleNamespace

import numpy as np

from support.stand_ins.arrays import DLPackArray, InterfaceArray, capsule_pointer, cupy_like, torch_like


def install(driver):
    state = threading.local()

    def current():
        return getattr(state, "streams", [null])[-1]

    class Stream:
        def __init__(self, non_blocking=False, handle=None):
            self.ptr = driver.new_stream() if handle is None else handle
            self.queue = driver.stream(self.ptr)
            self.synchronize = self.queue.finish

        def __enter__(self):
            state.streams = [*getattr(state, "streams", [null]), self]

        def __exit__(self, *_):
            state.streams.pop()

        def begin_capture(self):
            self.queue.graph = []

        def end_capture(self):
            operations, self.queue.graph = self.queue.graph, None
            return SimpleNamespace(launch=lambda: list(map(current().queue.add, operations)))

    null = Stream(handle=0)

    class Operations(DLPackArray, InterfaceArray):
        stream = property(lambda _: current().ptr or None, lambda *_: None)

        def _later(self, operation, other):
            current().queue.add(functools.partial(operation, self.view, getattr(other, "view", other), self.view))
            return self

        __iadd__ = functools.partialmethod(_later, np.add)
        __imul__ = functools.partialmethod(_later, np.multiply)

        def add_(self, other, alpha):
            return self

        def cpu(self):
            return SimpleNamespace(numpy=self.get)

        @classmethod
        def from_dlpack(cls, source):
            """For one axis of float32."""
            taken = cls.__new__(cls)
            taken.driver, taken.device, taken.capsule = driver, 0, source.__dlpack__(stream=current().ptr or None)
            taken.address = ctypes.c_void_p.from_address(capsule_pointer(taken.capsule, b"dltensor")).value
            taken.view = np.frombuffer((ctypes.c_float * source.size).from_address(taken.address), np.float32)
            return taken

    cupy, torch = sys.modules["cupy"], sys.modules["torch"] = cupy_like(driver), torch_like(driver)
    array, tensor = (type("Array", (Operations, each.ndarray), {}) for each in (cupy, torch))

    cupy.from_dlpack, torch.from_dlpack = array.from_dlpack, tensor.from_dlpack
    cupy.full = lambda size, value, dtype: array(driver, np.full(size, value, dtype))
    cupy.asarray = lambda values: array(driver, values)
    cupy.RawKernel = lambda source, name: lambda grid, block, arguments: None
    cupy.cuda.runtime.deviceSynchronize = driver.finish
    vars(cupy.cuda).update(Stream=Stream, get_current_stream=lambda device_id=-1: current())
    cupy.cuda.Device = lambda ordinal: SimpleNamespace(use=lambda: None)

    @contextlib.contextmanager
    def graph(into):
        driver.finish()
        with (stream := Stream()):
            stream.begin_capture()
            yield
            into.replay = stream.end_capture().launch

    torch.float32 = np.float32
    torch.full = lambda shape, value, dtype, device: tensor(driver, np.full(shape, value, dtype))
    torch.zeros = lambda size, device: torch.full(size, 0, np.float32, device)
    torch._C._cuda_getCurrentRawStream = lambda index: current().ptr
    vars(torch.cuda).update(is_available=lambda: True, set_device=lambda ordinal: None, Stream=Stream, graph=graph)
    vars(torch.cuda).update(stream=lambda stream: stream, CUDAGraph=SimpleNamespace)
